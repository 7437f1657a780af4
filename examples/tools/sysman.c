// Traces a sysman and a metrics function, which Intel's layer cannot, with the generated headers.
#include <stdio.h>
#include <ze_tracing_zes.h>
#include <ze_tracing_zet.h>

static void reset(zes_device_reset_params_t* params, ze_result_t result, void* user, void** instance) {
    (void)result, (void)user, (void)instance;
    printf("zesDeviceReset, force %d\n", *params->pforce);
}

static void groups(zet_metric_group_get_params_t* params, ze_result_t result, void* user, void** instance) {
    (void)result, (void)user, (void)instance;
    printf("zetMetricGroupGet, %s\n", *params->pphMetricGroups ? "fetching" : "counting");
}

int main(void) {
    zel_tracer_desc_t desc = {ZEL_STRUCTURE_TYPE_TRACER_DESC, NULL, NULL};
    zel_tracer_handle_t tracer;
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    uint32_t one = 1, count = 0;
    if (zeInit(0) || zeDriverGet(&one, &driver) || zeDeviceGet(driver, &one, &device)) return 1;
    if (zelTracerCreate(&desc, &tracer)) return 1;
    if (zelTracerZesDeviceResetRegisterCallback(tracer, ZEL_REGISTER_PROLOGUE, reset)) return 2;
    if (zelTracerZetMetricGroupGetRegisterCallback(tracer, ZEL_REGISTER_PROLOGUE, groups)) return 2;
    zelTracerSetEnabled(tracer, 1);
    zesDeviceReset(device, 1);
    zetMetricGroupGet(device, &count, NULL);
    zelTracerSetEnabled(tracer, 0);
    return zelTracerDestroy(tracer);
}
