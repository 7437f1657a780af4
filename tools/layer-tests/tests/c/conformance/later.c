// Calls functions that the headers lack through the loader, each with a tracer on it that checks the first argument.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <level_zero/layers/zel_tracing_api.h>
#include <stdio.h>
#include <stdlib.h>

static ze_device_handle_t device;

static void before(void*** params, int result, void* user, void** instance) { printf(**params == device ? " >" : " ?"); }
static void after(void*** params, int result, void* user, void** instance) { printf(**params == device ? " <" : " ?"); }

static void try(const char* name, const char* setter, const char* function) {
    zel_tracer_desc_t desc = {ZEL_STRUCTURE_TYPE_TRACER_DESC, NULL, &device};
    zel_tracer_handle_t tracer;
    int (*set)(zel_tracer_handle_t, int, void*) = dlsym(RTLD_DEFAULT, setter);
    int (*call)(void*, void*, void*, void*, void*) = dlsym(RTLD_DEFAULT, function);
    if (zelTracerCreate(&desc, &tracer) || set(tracer, 0, before) || set(tracer, 1, after) || zelTracerSetEnabled(tracer, 1)) exit(1);
    printf("%s", name);
    // Any handle of the driver's leads the loader to that driver.
    call(device, NULL, NULL, NULL, NULL);
    printf("\n");
}

int main(void) {
    ze_driver_handle_t driver;
    uint32_t one = 1;
    if (zeInit(0) || zeDriverGet(&one, &driver) || zeDeviceGet(driver, &one, &device)) return 1;
#define TRY(name) try(#name, "zelTracer" #name "RegisterCallback", "ze" #name);
#include "calls.h"
}
