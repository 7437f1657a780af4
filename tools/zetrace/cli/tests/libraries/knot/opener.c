// opener WAY FILE...: reaches the library without being linked to it, and prints what it gets.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

int knot_twice(int) __attribute__((weak));

static int call(void* library, const char* name, int x) { return ((int (*)(int))dlsym(library, name))(x); }

int main(int argc, char** argv) {
    printf("%d %d %d", !knot_twice, !dlsym(RTLD_NEXT, "knot_twice"), !dlsym(RTLD_DEFAULT, "knot_twice"));
    for (int at = 2; at < argc; at++) {
        void* library = !strcmp(argv[1], "apart")  ? dlmopen(LM_ID_NEWLM, argv[at], RTLD_NOW)
                        : !strcmp(argv[1], "deep") ? dlopen(argv[at], RTLD_NOW | RTLD_DEEPBIND)
                                                   : dlopen(argv[at], RTLD_LAZY);
        if (!library) return puts(dlerror());
        if (dlsym(library, "twice"))
            printf(" %d", call(library, "twice", 1)), printf(" %d", call(library, "edition", 0)),
                printf(" %d", call(library, "finds_itself", 0));
        else
            printf(" %d", call(library, "knot_twice", 1));
        if (!strcmp(argv[1], "again")) {
            dlclose(library);
            // Every other time, the library lands elsewhere.
            if (at % 2) mmap(0, 5 * 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        }
    }
}
