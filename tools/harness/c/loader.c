/* A loader for tests that have none of Intel's. As Intel's does, it has each table filled by the
   driver, then by the validation layer, then by the tracing layer, and opens those two by name. */
#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void *tracing;

#define TABLE(getter, type) static type getter##_table;
#define SLOT(...)
#define SETTER(...)
#include "exports.h"
#undef TABLE

static void *open_if_enabled(const char *variable, const char *name) {
    const char *value = getenv(variable);
    return value && !strcmp(value, "1") ? dlopen(name, RTLD_NOW) : NULL;
}

static void fill(void *library, const char *name, void *table) {
    ze_result_t (*getter)(ze_api_version_t, void *) = library ? dlsym(library, name) : NULL;
    if (getter && getter(ZE_API_VERSION_CURRENT, table)) abort();
}

static void fill_tables(void) {
    void *driver = dlopen(getenv("ZE_ENABLE_ALT_DRIVERS"), RTLD_NOW);
    void *validation = open_if_enabled("ZE_ENABLE_VALIDATION_LAYER", "libze_validation_layer.so.1");
    tracing = open_if_enabled("ZE_ENABLE_TRACING_LAYER", "libze_tracing_layer.so.1");
#define TABLE(getter, type)                    \
    fill(driver, #getter, &getter##_table);     \
    fill(validation, #getter, &getter##_table); \
    if (strncmp(#getter, "zet", 3) && strncmp(#getter, "zes", 3)) fill(tracing, #getter, &getter##_table);
#include "exports.h"
#undef TABLE
#undef SLOT
#undef SETTER
}

static pthread_once_t once = PTHREAD_ONCE_INIT;

#define TABLE(...)
#define SLOT(getter, slot, arguments, ...)    \
    __VA_ARGS__ {                             \
        pthread_once(&once, fill_tables);     \
        return getter##_table.slot arguments; \
    }
#define SETTER(name, function)                                                              \
    ze_result_t name(zel_tracer_handle_t tracer, zel_tracer_reg_t phase, void *callback) {  \
        return ((__typeof__(&name))dlsym(tracing, #name))(tracer, phase, callback);         \
    }
#include "exports.h"

/* As if of a release that is newer than any spec. */
ze_result_t zeKernelForetell(void) { return ZE_RESULT_SUCCESS; }
ze_result_t zeModuleForetell(void) { return ZE_RESULT_SUCCESS; }
