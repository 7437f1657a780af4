/* Calls that the driver refuses, and pointers that it does not follow. */
#include "trap.h"

TRAP(refused) {
  list_t list = new_immediate(0);
  event_t event = new_event(TIMESTAMPS);
  printf("%#x\n", zeCommandListAppendLaunchKernel(list, kernel, NULL, event, 0, NULL));
  show_status(event);
  launch(list, 1000, event);
  drain(list);
}

/* With another event in its place, each of these launches would be accepted. */
TRAP(unsuited_events) {
  ze_event_pool_counter_based_exp_desc_t counting = {ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC};
  event_t foreign = new_event(0);
  enter_new_context();
  event_t counter = event_in(new_pool(0, &counting));
  list_t lists[] = {new_immediate(0), new_immediate(0), new_list(ZE_COMMAND_LIST_FLAG_IN_ORDER)};
  event_t events[] = {foreign, counter, counter};
  for (int i = 0; i < 3; i++)
    printf("%#x\n", zeCommandListAppendLaunchKernel(lists[i], kernel, &(ze_group_count_t){1, 1, 1}, events[i], 0, NULL));
}

TRAP(unreadable_pointers) {
  void *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  list_t list;
  OK(zeCommandListCreate(context, device, &(ze_command_list_desc_t){ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, unreadable}, &list));
  launch(own(zeCommandListDestroy, list), 1000, NULL);
  OK(zeCommandListClose(list));
  ze_command_queue_handle_t queue = new_queue();
  execute(queue, list);
  OK(zeCommandQueueSynchronize(queue, FOREVER));
  /* The driver refuses these for their handles, before it looks further. */
  printf("%#x\n", zeCommandListAppendQueryKernelTimestamps(NULL, 1, unreadable, unreadable, unreadable, NULL, 0, NULL));
  printf("%#x\n", zeCommandQueueExecuteCommandLists(NULL, 5, unreadable, NULL));
  printf("%#x\n", zeCommandListAppendWaitOnEvents(NULL, 3, unreadable));
}

TRAP(unwrappable) {
  uint32_t echo;
  for (int i = 0; i < 3; i++) OK(looked_up("zexSimEcho")(7, &echo));
  size_t length = 32;
  char version[32];
  OK(looked_up("zeIntelGetDriverVersionString")(driver, version, &length));
}
