// Opens a plugin privately, as Python does, and then the library itself, and closes both. Twice.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>

int main(int argc, char** argv) {
    for (int round = 0; round < 2; round++) {
        assert(argc == 2 && !dlsym(RTLD_DEFAULT, "abacus_twice"));
        void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), *library = dlopen("libabacus.so.1", RTLD_NOW);
        assert(((int (*)(void))dlsym(plugin, "main"))() == 0);
        assert(((int (*)(int))dlsym(library, "abacus_twice"))(50) == 100);
        assert(!dlclose(plugin) && !dlclose(library));
    }
}
