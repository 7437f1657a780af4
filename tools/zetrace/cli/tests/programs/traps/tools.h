/* Other tools in the same process. */
#include "trap.h"

/* As intel-pti does: its own event takes the place of the one that it finds, which it then signals. */
static event_t tools_event, found_event;

static void swap_in(ze_command_list_append_launch_kernel_params_t *params, ze_result_t result, void *user, void **instance) {
  found_event = *params->phSignalEvent;
  *params->phSignalEvent = tools_event = new_event(TIMESTAMPS);
}

static void signal_found(ze_command_list_append_launch_kernel_params_t *params, ze_result_t result, void *user, void **instance) {
  OK(zeCommandListAppendWaitOnEvents(*params->phCommandList, 1, &tools_event));
  if (found_event) OK(zeCommandListAppendSignalEvent(*params->phCommandList, found_event));
}

TRAP(beside_a_profiler) {
  zel_tracer_handle_t tracer;
  OK(zelTracerCreate(&(zel_tracer_desc_t){ZEL_STRUCTURE_TYPE_TRACER_DESC, NULL, &tracer}, &tracer));
  OK(zelTracerCommandListAppendLaunchKernelRegisterCallback(tracer, ZEL_REGISTER_PROLOGUE, swap_in));
  OK(zelTracerCommandListAppendLaunchKernelRegisterCallback(tracer, ZEL_REGISTER_EPILOGUE, signal_found));
  OK(zelTracerSetEnabled(tracer, true));
  list_t list = new_immediate(QUEUE_IN_ORDER);
  event_t events[] = {NULL, new_event(0), new_event(TIMESTAMPS)};
  for (int i = 0; i < 3; i++) {
    launch(list, 2400, events[i]);
    drain(list);
    show_ticks(tools_event);
  }
}

TRAP(own_metrics) {
  zet_metric_group_handle_t groups[3];
  list_t list = new_immediate(0);
  launch(list, 1000, NULL);
  drain(list);
  if (zetMetricGroupGet(device, &(uint32_t){3}, groups) == ZE_RESULT_SUCCESS)
    OK(zetContextActivateMetricGroups(context, device, 1, &groups[2]));
  launch(list, 2000, NULL);
  drain(list);
}
