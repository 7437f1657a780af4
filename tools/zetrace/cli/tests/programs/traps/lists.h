/* Lists of every kind, and the ways to run them. */
#include "trap.h"

TRAP(no_event) {
  list_t list = new_immediate(0);
  /* More than one batch of probes. */
  for (int i = 1; i <= 200; i++) launch(list, 100 * i, NULL);
  drain(list);
}

TRAP(transfers) {
  enum { SIZE = 1 << 16 };
  static char system[SIZE];
  char *host, *remote, *shared;
  ze_host_mem_alloc_desc_t on_host = {ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  ze_device_mem_alloc_desc_t on_device = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
  OK(zeMemAllocHost(context, &on_host, SIZE, 0, (void **)&host));
  OK(zeMemAllocDevice(context, &on_device, SIZE, 0, device, (void **)&remote));
  OK(zeMemAllocShared(context, &on_device, &on_host, SIZE, 0, device, (void **)&shared));
  list_t list = new_immediate(QUEUE_IN_ORDER);
  ze_copy_region_t from = {1, 0, 0, 3, 2, 0}, to = {0, 0, 0, 3, 2, 0};
  OK(zeCommandListAppendMemoryFill(list, host, "abcdefgh", 8, SIZE, NULL, 0, NULL));
  OK(zeCommandListAppendMemoryCopy(list, remote, host, SIZE, new_event(0), 0, NULL));
  OK(zeCommandListAppendMemoryCopy(list, shared, remote, SIZE / 2, new_event(TIMESTAMPS), 0, NULL));
  OK(zeCommandListAppendMemoryCopyRegion(list, system, &to, 3, 0, shared, &from, 4, 0, NULL, 0, NULL));
  drain(list);
  puts(system);
  OK(zeMemFree(context, host));
  OK(zeMemFree(context, remote));
  OK(zeMemFree(context, shared));
}

TRAP(closed_list) {
  ze_command_queue_handle_t queues[] = {new_queue(), new_queue()};
  list_t list = new_list(0);
  event_t plain = new_event(0), timed = new_event(TIMESTAMPS);
  for (int round = 1; round <= 2; round++) {
    launch(list, 1000 * round, NULL);
    launch(list, 3000 * round, plain);
    launch(list, 2400, timed);
    OK(zeCommandListClose(list));
    for (int run = 0; run < 5; run++) {
      execute(queues[run % 2], list);
      OK(zeEventHostSynchronize(timed, FOREVER));
      show_ticks(timed);
      OK(zeEventHostReset(timed));
      OK(zeEventHostReset(plain));
    }
    OK(zeCommandListReset(list));
  }
  launch(list, 1, NULL); /* never executed */
}

TRAP(back_to_back) {
  ze_command_queue_handle_t queue = new_queue();
  list_t list = new_list(0);
  launch(list, 100000, NULL);
  OK(zeCommandListClose(list));
  for (int run = 0; run < 5; run++) execute(queue, list);
  OK(zeCommandQueueSynchronize(queue, FOREVER));
}

TRAP(overlapped) {
  ze_command_queue_handle_t queue = new_queue();
  list_t list = new_list(0);
  launch(list, 1000, NULL);
  OK(zeCommandListClose(list));
  OK(zeCommandQueueExecuteCommandLists(queue, 2, (list_t[]){list, list}, NULL));
  OK(zeCommandQueueSynchronize(queue, FOREVER));
}

TRAP(appended_lists) {
  list_t immediate = new_immediate(0), list = new_list(0);
  launch(list, 1000, NULL);
  OK(zeCommandListClose(list));
  for (int run = 0; run < 3; run++) {
    OK(zeCommandListImmediateAppendCommandListsExp(immediate, 1, &list, NULL, 0, NULL));
    drain(immediate);
  }
}

TRAP(cloneable) {
  ze_command_queue_handle_t queue = new_queue();
  list_t list = new_list(ZE_COMMAND_LIST_FLAG_EXP_CLONEABLE);
  launch(list, 1000, NULL);
  OK(zeCommandListClose(list));
  for (int run = 0; run < 3; run++) {
    execute(queue, list);
    OK(zeCommandQueueSynchronize(queue, FOREVER));
  }
}

TRAP(mutable_list) {
  ze_mutable_command_list_exp_desc_t mutable = {ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_DESC};
  ze_command_queue_handle_t queue = new_queue();
  list_t list;
  OK(zeCommandListCreate(context, device, &(ze_command_list_desc_t){ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, &mutable}, &list));
  launch(own(zeCommandListDestroy, list), 1000, NULL);
  OK(zeCommandListClose(list));
  execute(queue, list);
  OK(zeCommandQueueSynchronize(queue, FOREVER));
}

/* The spec's names, and then Intel's earlier ones, which have their parameters in another order. */
static void capture(int has_old_names, int is_into_graph) {
  list_t list = new_immediate(0);
  ze_graph_handle_t graph;
  ze_executable_graph_handle_t executable;
  if (has_old_names) {
    if (is_into_graph) OK(looked_up("zeGraphCreateExp")(context, &graph, NULL));
    OK(is_into_graph ? looked_up("zeCommandListBeginCaptureIntoGraphExp")(list, graph, NULL)
                     : looked_up("zeCommandListBeginGraphCaptureExp")(list, NULL));
    printf("capturing %#x\n", looked_up("zeCommandListIsGraphCaptureEnabledExp")(list));
    launch(list, 1000, NULL);
    OK(looked_up("zeCommandListEndGraphCaptureExp")(list, &graph, NULL));
    OK(looked_up("zeCommandListInstantiateGraphExp")(graph, &executable, NULL));
    OK(looked_up("zeCommandListAppendGraphExp")(list, executable, NULL, NULL, 0, NULL));
  } else {
    if (is_into_graph) OK(zeGraphCreateExt(context, NULL, &graph));
    OK(is_into_graph ? zeCommandListBeginCaptureIntoGraphExt(list, graph, NULL) : zeCommandListBeginGraphCaptureExt(list, NULL));
    launch(list, 1000, NULL);
    OK(zeCommandListEndGraphCaptureExt(list, NULL, &graph));
    printf("capturing %#x\n", zeCommandListIsGraphCaptureEnabledExt(list));
    OK(zeGraphInstantiateExt(graph, NULL, &executable));
    OK(zeCommandListAppendGraphExt(list, executable, NULL, NULL, 0, NULL));
  }
  launch(list, 2000, NULL);
  drain(list);
}

TRAP(captured) { capture(0, 0), capture(0, 1); }
TRAP(captured_under_old_names) { capture(1, 0), capture(1, 1); }

/* 600 ms of kernels without a gap. */
TRAP(long_run) {
  list_t list = new_immediate(0);
  for (int i = 0; i < 40; i++) launch(list, 1500000, NULL);
  drain(list);
}

TRAP(names) {
  const char *names[] = {"_ZN4math5saxpyEPfi", "a\"b\\c\n\x1b[2J\xff"};
  list_t list = new_immediate(0);
  for (int i = 0; i < 2; i++) {
    launch(list, 1000, NULL);
    kernel = new_kernel(names[i]);
  }
  launch(list, 1000, NULL);
  drain(list);
}

static void *worker(void *objects) {
  list_t list = ((void **)objects)[0];
  event_t event = ((void **)objects)[1];
  for (int i = 1; i <= 300; i++) {
    launch(list, i, NULL);
    launch(list, 1000 + i, event);
    OK(zeEventHostSynchronize(event, FOREVER));
    OK(zeEventHostReset(event));
  }
  return NULL;
}

TRAP(threads) {
  pthread_t started[4];
  void *objects[4][2];
  for (int i = 0; i < 4; i++) {
    objects[i][0] = new_immediate(0);
    objects[i][1] = new_event(i % 2 ? TIMESTAMPS : 0);
    pthread_create(&started[i], NULL, worker, objects[i]);
  }
  for (int i = 0; i < 4; i++) pthread_join(started[i], NULL);
}

/* Copies that signal each kind of event, on an engine that runs no kernels. */
TRAP(copy_engine) {
  char *host = new_host_memory(1 << 16), *remote = new_device_memory(1 << 16);
  event_t events[] = {NULL, new_event(0), new_event(TIMESTAMPS)};
  list_t list = new_immediate_in(copy_group(), 0);
  for (int i = 0; i < 3; i++) OK(zeCommandListAppendMemoryCopy(list, remote, host, 1 << 16, events[i], 0, NULL));
  drain(list);
}

TRAP(fenced) {
  ze_command_queue_handle_t queue = new_queue();
  ze_fence_handle_t fence;
  OK(zeFenceCreate(queue, &(ze_fence_desc_t){ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
  own(zeFenceDestroy, fence);
  list_t list = new_list(0);
  event_t timed = new_event(TIMESTAMPS);
  OK(zeCommandListAppendEventReset(list, timed));
  launch(list, 1000, timed);
  OK(zeCommandListClose(list));
  for (int run = 0; run < 3; run++) {
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
    OK(zeFenceHostSynchronize(fence, FOREVER));
    OK(zeFenceReset(fence));
  }
}

/* A thousand successful polls, while a thousand lists wait. */
TRAP(many_busy_lists) {
  event_t gate = new_event(0), set = new_event(0);
  OK(zeEventHostSignal(set));
  for (int i = 0; i < 1000; i++) launch_after(gate, new_immediate(0), 1, NULL);
  for (int i = 0; i < 1000; i++) OK(zeEventQueryStatus(set));
  OK(zeEventHostSignal(gate));
  OK(zeDeviceSynchronize(device));
}

/* The first context goes, and the second runs two more kernels. */
TRAP(two_contexts) {
  list_t list = new_immediate(0);
  launch(list, 1000, NULL);
  drain(list);
  int objects_of_first = owned_count;
  enter_new_context();
  list = new_immediate(0);
  launch(list, 2000, NULL);
  drain(list);
  while (objects_of_first--) destroy(owned[objects_of_first].handle);
  launch(list, 3000, NULL);
  launch(list, 4000, NULL);
  drain(list);
}
