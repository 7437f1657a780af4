// Traces one function with the tracer API of Intel's headers.
#include <level_zero/layers/zel_tracing_api.h>
#include <level_zero/layers/zel_tracing_register_cb.h>
#include <stdio.h>

static void after(ze_driver_get_params_t* params, ze_result_t result, void* user, void** instance) {
    (void)instance;
    printf("%s: zeDriverGet = %d, %u driver(s)\n", (const char*)user, result, **params->ppCount);
}

int main(void) {
    zel_tracer_desc_t desc = {ZEL_STRUCTURE_TYPE_TRACER_DESC, NULL, "traced"};
    zel_tracer_handle_t tracer;
    uint32_t count = 0;
    if (zeInit(0) || zelTracerCreate(&desc, &tracer)) return 1;
    zelTracerDriverGetRegisterCallback(tracer, ZEL_REGISTER_EPILOGUE, after);
    zelTracerSetEnabled(tracer, 1);
    zeDriverGet(&count, NULL);
    zelTracerSetEnabled(tracer, 0);
    return zelTracerDestroy(tracer);
}
