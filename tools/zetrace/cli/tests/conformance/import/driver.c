// Stands in for CUDA's driver with -DLIBRARY, and else uses it as the runtime does. It runs nothing.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef LIBRARY
#define MAKE(place) (*(void**)(place) = malloc(1), CUDA_SUCCESS)

static CUdeviceptr next_address = 1ull << 40;

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) { return MAKE(context); }
CUresult cuCtxSetCurrent(CUcontext context) { return CUDA_SUCCESS; }
CUresult cuCtxSynchronize(void) { return CUDA_SUCCESS; }
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) { return MAKE(kernel); }
CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) { return MAKE(function); }
CUresult cuStreamCreate(CUstream* stream, unsigned flags) { return MAKE(stream); }
CUresult cuMemAlloc(CUdeviceptr_v1* address, unsigned size) { return *address = 4096, CUDA_SUCCESS; }
CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t size) { return *address = next_address, next_address += size, CUDA_SUCCESS; }
CUresult cuMemFree_v2(CUdeviceptr address) { return CUDA_SUCCESS; }
CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t size) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream stream) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize_ptsz(CUstream stream) { return CUDA_SUCCESS; }
CUresult cuStreamQuery(CUstream stream) { return CUDA_ERROR_NOT_READY; }
CUresult cuGLInit(void) { return CUDA_SUCCESS; }

#define LAUNCH(name)                                                                                                  \
    CUresult name(CUfunction f, unsigned x, unsigned y, unsigned z, unsigned a, unsigned b, unsigned c, unsigned shared, \
                  CUstream stream, void** arguments, void** extra) {                                                  \
        return puts(#name), CUDA_SUCCESS;                                                                             \
    }
LAUNCH(cuLaunchKernel)
LAUNCH(cuLaunchKernel_ptsz)

static CUresult find(const char* name, void** found, int version, cuuint64_t flags) {
    int is_per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
#define GIVE(base, function) if (!strcmp(name, #base)) return *found = (void*)(function), CUDA_SUCCESS
#define SAME(base) GIVE(base, base)
    GIVE(cuGetProcAddress, version >= 12000 ? (void*)cuGetProcAddress_v2 : (void*)cuGetProcAddress);
    GIVE(cuMemAlloc, version >= 3020 ? (void*)cuMemAlloc_v2 : (void*)cuMemAlloc);
    GIVE(cuLaunchKernel, is_per_thread ? cuLaunchKernel_ptsz : cuLaunchKernel);
    GIVE(cuStreamSynchronize, is_per_thread ? cuStreamSynchronize_ptsz : cuStreamSynchronize);
    GIVE(cuMemFree, cuMemFree_v2);
    GIVE(cuMemcpyDtoH, cuMemcpyDtoH_v2);
    SAME(cuDevicePrimaryCtxRetain); SAME(cuCtxSetCurrent); SAME(cuCtxSynchronize); SAME(cuLibraryGetKernel);
    SAME(cuKernelGetFunction); SAME(cuStreamCreate); SAME(cuStreamQuery); SAME(cuGLInit);
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuGetProcAddress(const char* name, void** found, int version, cuuint64_t flags) { return find(name, found, version, flags); }

CUresult cuGetProcAddress_v2(const char* name, void** found, int version, cuuint64_t flags, CUdriverProcAddressQueryResult* how) {
    return find(name, found, version, flags);
}
#else
#include <dlfcn.h>

static __typeof__(cuGetProcAddress_v2)* ask;

static void* find(const char* name, int version, int is_per_thread) {
    void* found;
    if (ask(name, &found, version, is_per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0, NULL)) exit(1);
    return found;
}

#define AS(type, name, version, is_per_thread) ((__typeof__(type)*)find(#name, version, is_per_thread))
#define CALL(name) AS(name, name, 13000, 0)

static CUfunction function(const char* name) {
    CUkernel kernel;
    CUfunction made;
    CALL(cuLibraryGetKernel)(&kernel, NULL, name), CALL(cuKernelGetFunction)(&made, kernel);
    return made;
}

int main(void) {
    CUcontext context;
    CUstream joined, apart;
    CUdeviceptr kept, freed;
    CUdeviceptr_v1 old;
    ask = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    ask = find("cuGetProcAddress", 13000, 0);
    CALL(cuDevicePrimaryCtxRetain)(&context, 0), CALL(cuCtxSetCurrent)(context), find("cuGLInit", 13000, 0);
    CALL(cuStreamCreate)(&joined, CU_STREAM_DEFAULT), CALL(cuStreamCreate)(&apart, CU_STREAM_NON_BLOCKING);
    AS(cuMemAlloc, cuMemAlloc, 2000, 0)(&old, 16);
    AS(cuMemAlloc_v2, cuMemAlloc, 3020, 0)(&kept, 1 << 20), AS(cuMemAlloc_v2, cuMemAlloc, 3020, 0)(&freed, 3 << 20);

    CUfunction add = function("_Z3addPii"), side = function("side"), late = function("late");
    CALL(cuLaunchKernel)(late, 1, 1, 1, 1, 1, 1, 0, apart, NULL, NULL), CALL(cuStreamQuery)(apart);
    CALL(cuLaunchKernel)(side, 1, 1, 1, 1, 1, 1, 0, joined, NULL, NULL);
    AS(cuMemcpyDtoH_v2, cuMemcpyDtoH, 13000, 0)(&old, freed + 8, 4);
    for (int round = 0; round < 3; round++) AS(cuLaunchKernel, cuLaunchKernel, 13000, 1)(add, 4, 2, 1, 64, 1, 1, 0, NULL, NULL, NULL);
    AS(cuStreamSynchronize, cuStreamSynchronize, 13000, 1)(NULL), CALL(cuCtxSynchronize)();
    AS(cuMemFree_v2, cuMemFree, 13000, 0)(freed);
}
#endif
