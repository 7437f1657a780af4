/* Lets the tests that were written for Linux open their libraries on Windows. */
#pragma once
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#define RTLD_NOW 2
#define RTLD_NOLOAD 4
#define RTLD_DEFAULT GetModuleHandleA("ze_loader.dll")
#define dlerror() "not found"
#define dlsym(library, name) ((void *)GetProcAddress((HMODULE)(library), name))
#define dlclose(library) (!FreeLibrary((HMODULE)(library)))

static inline void *dlopen(const char *file, int mode) {
    if (!lstrcmpA(file, "libze_tracing_layer.so.1")) file = "ze_tracing_layer.dll";
    return mode & RTLD_NOLOAD ? GetModuleHandleA(file) : LoadLibraryA(file);
}

typedef struct { char dli_fname[MAX_PATH]; } Dl_info;

static inline int dladdr(const void *address, Dl_info *info) {
    HMODULE module;
    return GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (const char *)address, &module) &&
           GetModuleFileNameA(module, info->dli_fname, MAX_PATH);
}
