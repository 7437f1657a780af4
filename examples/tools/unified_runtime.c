// Prints the size of each allocation that a SYCL program makes on a device.
#include <stdbool.h> // ur_api.h forgets it.
#include <ur_api.h>

#include <stdio.h>
#include <ur_tracing.h>

static void before(ur_usm_device_alloc_params_t* params, ur_result_t result, void* user, void** instance) {
    // Unified Runtime only reports its calls, so no tool can answer one.
    ur_result_t answer = UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    *instance = urTracerAnswerCall(&answer, sizeof answer) == UR_TRACER_ERROR_UNSUPPORTED_FEATURE ? "watched" : "answered";
}

static void after(ur_usm_device_alloc_params_t* params, ur_result_t result, void* user, void** instance) {
    fprintf(stderr, "%s: %zu bytes, result %d\n", (const char*)*instance, *params->psize, result);
}

__attribute__((constructor)) static void start(void) {
    ur_tracer_desc_t desc = {NULL};
    ur_tracer_handle_t tracer;
    urTracerCreate(&desc, &tracer);
    urTracerUSMDeviceAllocRegisterCallback(tracer, UR_REGISTER_PROLOGUE, before);
    urTracerUSMDeviceAllocRegisterCallback(tracer, UR_REGISTER_EPILOGUE, after);
    urTracerSetEnabled(tracer, true);
}
