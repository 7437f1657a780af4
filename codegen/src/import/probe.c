// Prints the file that the dynamic linker opens for the name in argv[1].
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

int main(int argc, char** argv) {
    void* library = dlopen(argv[argc - 1], RTLD_LAZY);
    struct link_map* entry;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &entry)) {
        fputs(dlerror(), stderr);
        return 1;
    }
    printf("\n%s\n", entry->l_name);
}
