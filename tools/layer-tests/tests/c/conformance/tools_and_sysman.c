/* One tracer on a core, a tools and a sysman function. */
#include "session.h"
#include <level_zero/zes_api.h>
#include <level_zero/zet_api.h>

LOGGERS(DeviceGetProperties) LOGGERS(ZetMetricGroupGet) LOGGERS(ZesDeviceEventRegister)

#define REGISTER(Name) trace(tracer, "zelTracer" #Name "RegisterCallback", before##Name, after##Name)

/* The loader has no setters for these functions, so they come from the layer itself. */
static void trace(zel_tracer_handle_t tracer, const char *setter, void *prologue, void *epilogue) {
    void *layer = dlopen("libze_tracing_layer.so.1", RTLD_NOW | RTLD_NOLOAD);
    CHECK(layer);
    ze_result_t (*set)(zel_tracer_handle_t, zel_tracer_reg_t, void *) = dlsym(layer, setter);
    CHECK(set);
    OK(set(tracer, ZEL_REGISTER_PROLOGUE, prologue));
    OK(set(tracer, ZEL_REGISTER_EPILOGUE, epilogue));
}

int main(void) {
    OK(zeInit(0));
    open_session();
    zel_tracer_handle_t tracer = create_tracer("tool");
    REGISTER(DeviceGetProperties), REGISTER(ZetMetricGroupGet), REGISTER(ZesDeviceEventRegister);
    OK(zelTracerSetEnabled(tracer, true));

    uint32_t count = 0;
    zeDeviceGetProperties(device, &(ze_device_properties_t){ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES});
    zetMetricGroupGet(device, &count, NULL);
    /* These flags do not exist, which only Intel's validation layer minds. */
    zesDeviceEventRegister(device, 1 << 30);
    finish_tracer(tracer);
}
