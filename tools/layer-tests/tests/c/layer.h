/* Plays the loader: opens the library that LAYER names, and finds its exports. */
#pragma once
#include "check.h"
#include "oracle.h"
#include <dlfcn.h>

#define VERSION(major, minor) ((ze_api_version_t)((major) << 16 | (minor)))
/* Intel's layer refuses a version that is newer than itself. */
#ifdef BESIDE_INTEL
#define ZE_API_VERSION_CURRENT VERSION(1, 12)
#endif
#define EXPORT(name) ((__typeof__(&name))find_export(#name))

static void *layer;
static zel_tracer_dditable_t tracers;

static inline void *find_export(const char *name) {
    void *address = dlsym(layer, name);
    if (!address) fprintf(stderr, "%s\n", dlerror());
    CHECK(address);
    return address;
}

static inline void open_layer(void) {
    CHECK((layer = dlopen(getenv("LAYER"), RTLD_NOW)));
    OK(EXPORT(zelGetTracerApiProcAddrTable)(ZE_API_VERSION_CURRENT, &tracers));
}

static inline zel_tracer_handle_t create_tracer(void *user_data) {
    zel_tracer_desc_t desc = {ZEL_STRUCTURE_TYPE_TRACER_EXP_DESC, NULL, user_data};
    zel_tracer_handle_t tracer;
    OK(tracers.pfnCreate(&desc, &tracer));
    return tracer;
}

static inline void finish_tracer(zel_tracer_handle_t tracer) {
    OK(tracers.pfnSetEnabled(tracer, false));
    OK(tracers.pfnDestroy(tracer));
}
