/* The program's events: their kinds, their resets and their reuse. */
#include "trap.h"

TRAP(own_events) {
  list_t list = new_immediate(0);
  event_t gate = new_event(0), plain = new_event(0), timed = new_event(TIMESTAMPS);
  launch_after(gate, list, 1000, plain);
  launch(list, 2400, timed);
  show_status(plain);
  show_status(timed);
  OK(zeEventHostSignal(gate));
  OK(zeEventHostSynchronize(timed, FOREVER));
  show_status(plain);
  show_ticks(timed);
}

TRAP(host_reset) {
  list_t list = new_immediate(0);
  event_t events[] = {new_event(0), new_event(TIMESTAMPS)};
  for (int i = 1; i <= 200; i++) {
    launch(list, 100 * i, events[i % 2]);
    OK(zeEventHostSynchronize(events[i % 2], FOREVER));
    OK(zeEventHostReset(events[i % 2]));
  }
}

static void launch_and_reset(list_t list) {
  event_t gate = new_event(0), events[] = {new_event(0), new_event(TIMESTAMPS)};
  for (int i = 1; i <= 6; i++) {
    launch_after(gate, list, 10000 * i, events[i % 2]);
    OK(zeCommandListAppendEventReset(list, events[i % 2]));
  }
  OK(zeEventHostSignal(gate));
}

TRAP(device_reset) {
  list_t immediate = new_immediate(0), list = new_list(0);
  launch_and_reset(immediate);
  drain(immediate);
  ze_command_queue_handle_t queue = new_queue();
  launch_and_reset(list);
  OK(zeCommandListClose(list));
  for (int run = 0; run < 2; run++) {
    execute(queue, list);
    OK(zeCommandQueueSynchronize(queue, FOREVER));
  }
}

TRAP(reset_elsewhere) {
  list_t worker = new_immediate(0), cleaner = new_immediate(0);
  event_t gate = new_event(0), timed = new_event(TIMESTAMPS);
  launch_after(gate, worker, 1000, timed);
  OK(zeCommandListAppendWaitOnEvents(cleaner, 1, &timed));
  OK(zeCommandListAppendEventReset(cleaner, timed));
  OK(zeEventHostSignal(gate));
  drain(cleaner);
  show_status(timed);
}

TRAP(erased) {
  list_t worker = new_immediate(0), cleaner = new_list(0);
  ze_command_queue_handle_t queue = new_queue();
  event_t timed = new_event(TIMESTAMPS), gate = new_event(0);
  OK(zeCommandListAppendWaitOnEvents(cleaner, 1, &timed));
  OK(zeCommandListAppendEventReset(cleaner, timed));
  OK(zeCommandListClose(cleaner));
  execute(queue, cleaner);
  launch_after(gate, worker, 1000, timed);
  OK(zeEventHostSignal(gate));
  OK(zeCommandQueueSynchronize(queue, FOREVER));
}

TRAP(counter_based) {
  ze_event_pool_counter_based_exp_desc_t pool = {ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC};
  ze_event_counter_based_desc_t single = {ZE_STRUCTURE_TYPE_EVENT_COUNTER_BASED_DESC, NULL, ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP};
  event_t events[3] = {event_in(new_pool(0, &pool)), event_in(new_pool(TIMESTAMPS, &pool))};
  OK(zeEventCounterBasedCreate(context, device, &single, &events[2]));
  own(zeEventDestroy, events[2]);
  list_t list = new_immediate(QUEUE_IN_ORDER);
  event_t gate = new_event(0);
  /* Each is signalled again with no reset, and before it was waited for. */
  for (int i = 1; i <= 9; i++) launch_after(gate, list, 2400 + 125 * i, events[i % 3]);
  for (int i = 0; i < 3; i++) show_status(events[i]);
  OK(zeEventHostSignal(gate));
  OK(zeEventHostSynchronize(events[0], FOREVER));
  show_ticks(events[1]);
  show_ticks(events[2]);
}

TRAP(ipc) {
  ze_event_pool_handle_t pool = new_pool(ZE_EVENT_POOL_FLAG_IPC, NULL), opened;
  ze_ipc_event_pool_handle_t handle;
  OK(zeEventPoolGetIpcHandle(pool, &handle));
  OK(zeEventPoolOpenIpcHandle(context, handle, &opened));
  event_t events[] = {event_in(pool), event_in(own(zeEventPoolCloseIpcHandle, opened))};
  list_t list = new_immediate(0);
  for (int i = 0; i < 2; i++) {
    launch(list, 1000 << i, events[i]);
    OK(zeEventHostSynchronize(events[i], FOREVER));
  }
}

/* As SYCL's newer adapter makes and uses them. */
TRAP(intels_events) {
  struct { uint32_t stype; void *next; uint32_t flags, signal, wait; } desc = {0x3001c, NULL, 1 | 4};
  event_t plain, timed, undescribed;
  OK(looked_up("zexCounterBasedEventCreate2")(context, device, &desc, &plain));
  desc.flags |= 16;
  OK(looked_up("zexCounterBasedEventCreate2")(context, device, &desc, &timed));
  OK(looked_up("zexCounterBasedEventCreate2")(context, device, NULL, &undescribed));
  own(zeEventDestroy, plain), own(zeEventDestroy, timed), own(zeEventDestroy, undescribed);
  list_t list = new_immediate(QUEUE_IN_ORDER);
  char *memory = new_host_memory(64);
  launch(list, 1000, plain);
  launch(list, 2400, timed);
  OK(looked_up("zexCommandListAppendMemoryCopyWithParameters")(list, memory, memory + 32, (size_t)32, NULL, 0, NULL, undescribed));
  OK(zeCommandListHostSynchronize(list, FOREVER));
  if (!getenv("NOTHING_RUNS")) show_ticks(timed);
}

TRAP(null_descriptor) {
  event_t event;
  OK(zeEventCounterBasedCreate(context, device, NULL, &event));
  list_t list = new_immediate(QUEUE_IN_ORDER);
  launch(list, 1000, own(zeEventDestroy, event));
  OK(zeEventHostSynchronize(event, FOREVER));
}

/* The kernels cannot end until the host has appended them all. */
TRAP(gated_in_order) {
  list_t list = new_immediate(QUEUE_IN_ORDER);
  event_t gate = new_event(0), events[] = {NULL, new_event(0), new_event(TIMESTAMPS), NULL};
  for (int i = 0; i < 4; i++) launch_after(gate, list, 1000, events[i]);
  OK(zeEventHostSignal(gate));
  drain(list);
}

/* What a kernel prints appears on a wait for its event: no sooner, and no later. */
TRAP(printing) {
  list_t list = new_immediate(QUEUE_IN_ORDER);
  event_t printed = new_event(0), later = new_event(0);
  ze_kernel_handle_t quiet = kernel;
  kernel = new_kernel("printf");
  launch(list, 1, printed);
  kernel = quiet;
  launch(list, 1, later);
  OK(zeEventHostSynchronize(later, FOREVER));
  launch(list, 1, NULL);
  puts("before the wait");
  OK(zeEventHostSynchronize(printed, FOREVER));
  puts("after the wait");
  drain(list);
}

TRAP(pool_destroyed_first) {
  ze_event_pool_handle_t pool = new_pool(TIMESTAMPS, NULL);
  launch(new_immediate(0), 1000, event_in(pool));
  usleep(20000);
  printf("%#x\n", zeEventPoolDestroy(pool));
  exit(0);
}
