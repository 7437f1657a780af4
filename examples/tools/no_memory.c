// Has a Level Zero device refuse allocations of more than a megabyte, and prints each call that fails.
#include <stdio.h>
#include <ze_tracing.h>

static void limit(ze_mem_alloc_device_params_t* params, ze_result_t result, void* user, void** instance) {
    if (*params->psize > 1 << 20) {
        ze_result_t answer = ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
        zelTracerAnswerCall(&answer, sizeof answer);
    }
}

static void report(const char* name, void* params, const void* result, void* user, void** instance) {
    if (result && *(const ze_result_t*)result == ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY) {
        fprintf(stderr, "%s found no memory\n", name);
    }
}

__attribute__((constructor)) static void start(void) {
    zel_tracer_desc_t desc = {ZEL_STRUCTURE_TYPE_TRACER_DESC, NULL, "limit"};
    zel_tracer_handle_t tracer;
    if (zeInit(0) || zelTracerCreate(&desc, &tracer)) return;
    zelTracerMemAllocDeviceRegisterCallback(tracer, ZEL_REGISTER_PROLOGUE, limit);
    zelTracerRegisterAllCallback(tracer, ZEL_REGISTER_EPILOGUE, report);
    zelTracerSetEnabled(tracer, 1);
}
