/* Programs that are hard to time, chosen by name. Each prints only what tracing must not change. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gpu.h"

static void show_status(event_t event) { printf("status %#x\n", zeEventQueryStatus(event)); }

/* A tick is 52.083 ns. Each kernel shown takes a multiple of 625 ns, which is 12 ticks exactly. */
static void show_ticks(event_t event) {
  ze_kernel_timestamp_result_t stamps;
  OK(zeEventQueryKernelTimestamp(event, &stamps));
  printf("%u ticks\n", (uint32_t)(stamps.global.kernelEnd - stamps.global.kernelStart));
}

static void execute(ze_command_queue_handle_t queue, list_t list) {
  OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
}

static void no_event(void) {
  list_t list = new_immediate(0);
  /* More than one batch of probes. */
  for (int i = 1; i <= 200; i++) launch(list, 100 * i, NULL);
  drain(list);
}

static void own_events(void) {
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

static void transfers(void) {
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

static void closed_list(void) {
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

static void back_to_back(void) {
  ze_command_queue_handle_t queue = new_queue();
  list_t list = new_list(0);
  launch(list, 100000, NULL);
  OK(zeCommandListClose(list));
  for (int run = 0; run < 5; run++) execute(queue, list);
  OK(zeCommandQueueSynchronize(queue, FOREVER));
}

static void overlapped(void) {
  ze_command_queue_handle_t queue = new_queue();
  list_t list = new_list(0);
  launch(list, 1000, NULL);
  OK(zeCommandListClose(list));
  OK(zeCommandQueueExecuteCommandLists(queue, 2, (list_t[]){list, list}, NULL));
  OK(zeCommandQueueSynchronize(queue, FOREVER));
}

static void appended_lists(void) {
  list_t immediate = new_immediate(0), list = new_list(0);
  launch(list, 1000, NULL);
  OK(zeCommandListClose(list));
  for (int run = 0; run < 3; run++) {
    OK(NEWER(zeCommandListImmediateAppendCommandListsExp)(immediate, 1, &list, NULL, 0, NULL));
    drain(immediate);
  }
}

static void cloneable(void) {
  enum { CLONEABLE = 16 };
  ze_command_queue_handle_t queue = new_queue();
  list_t list = new_list(CLONEABLE);
  launch(list, 1000, NULL);
  OK(zeCommandListClose(list));
  for (int run = 0; run < 3; run++) {
    execute(queue, list);
    OK(zeCommandQueueSynchronize(queue, FOREVER));
  }
}

static void mutable_list(void) {
  struct { uint32_t stype; void *next; uint32_t flags; } mutable = {0x20016};
  ze_command_queue_handle_t queue = new_queue();
  list_t list;
  OK(zeCommandListCreate(context, device, &(ze_command_list_desc_t){ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, &mutable}, &list));
  launch(own(zeCommandListDestroy, list), 1000, NULL);
  OK(zeCommandListClose(list));
  execute(queue, list);
  OK(zeCommandQueueSynchronize(queue, FOREVER));
}

static void captured(void) {
  list_t list = new_immediate(0);
  void *graph;
  OK(NEWER(zeCommandListBeginGraphCaptureExt)(list, NULL));
  launch(list, 1000, NULL);
  OK(NEWER(zeCommandListEndGraphCaptureExt)(list, NULL, &graph));
  launch(list, 2000, NULL);
  drain(list);
}

static void host_reset(void) {
  list_t list = new_immediate(0);
  event_t events[] = {new_event(0), new_event(TIMESTAMPS)};
  for (int i = 1; i <= 200; i++) {
    launch(list, 100 * i, events[i % 2]);
    OK(zeEventHostSynchronize(events[i % 2], FOREVER));
    OK(zeEventHostReset(events[i % 2]));
  }
}

static void launch_and_reset(list_t list) {
  event_t events[] = {new_event(0), new_event(TIMESTAMPS)};
  for (int i = 1; i <= 6; i++) {
    launch(list, 10000 * i, events[i % 2]);
    OK(zeCommandListAppendEventReset(list, events[i % 2]));
  }
}

static void device_reset(void) {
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

static void reset_elsewhere(void) {
  list_t worker = new_immediate(0), cleaner = new_immediate(0);
  event_t gate = new_event(0), timed = new_event(TIMESTAMPS);
  launch_after(gate, worker, 1000, timed);
  OK(zeCommandListAppendWaitOnEvents(cleaner, 1, &timed));
  OK(zeCommandListAppendEventReset(cleaner, timed));
  OK(zeEventHostSignal(gate));
  drain(cleaner);
  show_status(timed);
}

static void erased(void) {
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

static void counter_based(void) {
  enum { POOL_DESC = 0x20014, EVENT_DESC = 0x2003A, IMMEDIATE = 1, DEVICE_TIMESTAMP = 16 };
  struct { uint32_t stype; void *next; uint32_t flags, signal, wait; }
    pool = {POOL_DESC, NULL, IMMEDIATE}, single = {EVENT_DESC, NULL, IMMEDIATE | DEVICE_TIMESTAMP};
  event_t events[3] = {event_in(new_pool(0, &pool)), event_in(new_pool(TIMESTAMPS, &pool))};
  OK(NEWER(zeEventCounterBasedCreate)(context, device, &single, &events[2]));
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

static void ipc(void) {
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

/* 600 ms of kernels without a gap. */
static void long_run(void) {
  list_t list = new_immediate(0);
  for (int i = 0; i < 40; i++) launch(list, 1500000, NULL);
  drain(list);
}

static void pending_at_destroy(void) {
  list_t first = new_immediate(0), second = new_immediate(0);
  launch(first, 2000000, NULL);
  destroy(first);
  launch(second, 4000000, NULL);
  destroy(second);
  usleep(50000);
}

/* The list is left to the context, and the program never asks whether the kernel has ended. */
static void pending_at_context_end(void) {
  launch(new_immediate(0), 2000000, NULL);
  usleep(30000);
  OK(zeContextDestroy(context));
  exit(0);
}

static void pending_at_exit(void) {
  list_t list = new_immediate(0);
  launch(list, 1000, NULL);
  launch_after(new_event(0), new_immediate(0), 2000, NULL);
  launch(list, 3000, NULL);
  usleep(1000);
  exit(0);
}

static void never_ends(void) {
  list_t list = new_immediate(0);
  launch_after(new_event(0), list, 1000, NULL);
  destroy(list);
  OK(zeContextDestroy(context));
  exit(0);
}

static void refused(void) {
  list_t list = new_immediate(0);
  event_t event = new_event(TIMESTAMPS);
  printf("%#x\n", zeCommandListAppendLaunchKernel(list, kernel, NULL, event, 0, NULL));
  show_status(event);
  launch(list, 1000, event);
  drain(list);
}

static void forked(void) {
  list_t list = new_immediate(0);
  launch(list, 1000, NULL);
  drain(list);
  if (fork() == 0) {
    list = new_immediate(0);
    launch(list, 2000, NULL);
    drain(list);
    exit(0);
  }
  int status;
  wait(&status);
  printf("child %d\n", status);
  launch(list, 3000, NULL);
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

static void threads(void) {
  pthread_t started[4];
  void *objects[4][2];
  for (int i = 0; i < 4; i++) {
    objects[i][0] = new_immediate(0);
    objects[i][1] = new_event(i % 2 ? TIMESTAMPS : 0);
    pthread_create(&started[i], NULL, worker, objects[i]);
  }
  for (int i = 0; i < 4; i++) pthread_join(started[i], NULL);
}

static void names(void) {
  const char *names[] = {"_ZN4math5saxpyEPfi", "a\"b\\c\n\x1b[2J\xff"};
  list_t list = new_immediate(0);
  for (int i = 0; i < 2; i++) {
    launch(list, 1000, NULL);
    kernel = new_kernel(names[i]);
  }
  launch(list, 1000, NULL);
  drain(list);
}

#define TRAP(name) {#name, name}
static const struct { const char *name; void (*run)(void); } traps[] = {
    TRAP(no_event), TRAP(own_events), TRAP(transfers), TRAP(closed_list), TRAP(back_to_back),
    TRAP(overlapped), TRAP(appended_lists), TRAP(cloneable), TRAP(host_reset), TRAP(device_reset),
    TRAP(reset_elsewhere), TRAP(erased), TRAP(counter_based), TRAP(ipc), TRAP(long_run),
    TRAP(pending_at_destroy), TRAP(pending_at_context_end), TRAP(pending_at_exit), TRAP(never_ends),
    TRAP(refused), TRAP(forked), TRAP(threads), TRAP(names), TRAP(mutable_list), TRAP(captured),
};

int main(int argc, char **argv) {
  for (size_t i = 0; argc == 2 && i < sizeof traps / sizeof *traps; i++)
    if (!strcmp(argv[1], traps[i].name)) {
      start();
      traps[i].run();
      finish();
      return 0;
    }
  fputs("usage: traps NAME\n", stderr);
  return 2;
}
