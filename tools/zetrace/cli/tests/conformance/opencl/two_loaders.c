// Opens each loader that is named, with the driver after it, and then asks each in turn what it has.
#include "thread_trace.h"
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define FROM(loader, function) ((__typeof__(&function))dlsym(loader, #function))

int main(int argc, char** argv) {
    void* loaders[2];
    assert(argc == 5);
    for (int i = 0; i < 2; i++) {
        cl_uint count;
        setenv("OCL_ICD_VENDORS", argv[2 * i + 2], 1);
        assert((loaders[i] = dlopen(argv[2 * i + 1], RTLD_NOW | RTLD_LOCAL)));
        assert(FROM(loaders[i], clGetPlatformIDs)(0, NULL, &count) == CL_SUCCESS);
    }
    for (int i = 0; i < 4; i++) {
        void* loader = loaders[i % 2];
        cl_platform_id platform;
        char name[64];
        assert(FROM(loader, clGetPlatformIDs)(1, &platform, NULL) == CL_SUCCESS);
        assert(FROM(loader, clGetPlatformInfo)(platform, CL_PLATFORM_NAME, sizeof name, name, NULL) == CL_SUCCESS);
        printf("%s\n", name);
    }
}
