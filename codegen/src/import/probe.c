// Prints the SONAME of the library in argv[1], and which names from standard input the library itself defines.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

int main(int argc, char** argv) {
    void* library = dlopen(argv[argc - 1], RTLD_LAZY);
    struct link_map *own, *holder;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &own)) {
        fputs(dlerror(), stderr);
        return 1;
    }
    const char* strings = NULL;
    for (ElfW(Dyn)* entry = own->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB) strings = (const char*)entry->d_un.d_ptr;
    for (ElfW(Dyn)* entry = own->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_SONAME) printf("\nsoname %s\n", strings + entry->d_un.d_val);

    char name[1024];
    while (scanf("%1023s", name) == 1) {
        Dl_info found;
        // The search takes in the libraries that this one needs.
        if (dladdr1(dlsym(library, name), &found, (void**)&holder, RTLD_DL_LINKMAP) && holder == own)
            printf("\ndefines %s\n", name);
    }
}
