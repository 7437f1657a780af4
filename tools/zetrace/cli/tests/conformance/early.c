/* A library that starts Level Zero in its constructor, with a tracer of its own. */
#include <level_zero/layers/zel_tracing_api.h>
#include <level_zero/layers/zel_tracing_register_cb.h>
#include <level_zero/zet_api.h>
#include <stdio.h>

ze_driver_handle_t driver;

static void after(ze_driver_get_params_t *params, ze_result_t result, void *user, void **instance) { puts("seen"); }

__attribute__((constructor)) static void early(void) {
  uint32_t one = 1;
  zel_tracer_handle_t tracer;
  if (zeInit(0) || zelTracerCreate(&(zel_tracer_desc_t){ZEL_STRUCTURE_TYPE_TRACER_DESC, NULL, &driver}, &tracer)) return;
  zelTracerDriverGetRegisterCallback(tracer, ZEL_REGISTER_EPILOGUE, after);
  zelTracerSetEnabled(tracer, 1);
  zeDriverGet(&one, &driver);
  zelTracerSetEnabled(tracer, 0);
  zelTracerDestroy(tracer);
}

/* One call of each kind: core, device work and tools. */
int use_level_zero(void) {
  uint32_t one = 1;
  char bytes[2];
  ze_device_handle_t device;
  ze_context_handle_t context;
  ze_command_list_handle_t list;
  ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
  return zeDeviceGet(driver, &one, &device) || zetMetricGroupGet(device, &(uint32_t){0}, NULL) ||
         zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context) ||
         zeCommandListCreateImmediate(context, device, &desc, &list) ||
         zeCommandListAppendMemoryCopy(list, bytes, bytes + 1, 1, NULL, 0, NULL) || zeCommandListDestroy(list) ||
         zeContextDestroy(context);
}
