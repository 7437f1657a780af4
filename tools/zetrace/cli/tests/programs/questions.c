/* Programs whose answers are known. The first argument names one. */
#define _GNU_SOURCE
#include "gpu.h"
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define CASE(name) if (!strcmp(argv[1], name))
/* Groups for kernels of 1 ms, 50 ms and 300 ms. */
enum { SHORT = 99900, LONG = 4999900, VERY_LONG = 29999900, SIZE = 1 << 20 };

static list_t list;
static event_t done;

static void wait_for_launch(uint32_t groups) {
  launch(list, groups, done);
  OK(zeEventHostSynchronize(done, FOREVER));
  OK(zeEventHostReset(done));
}

__attribute__((noinline)) static void allocate_nothing(void) {
  void *made;
  zeMemAllocDevice(context, &(ze_device_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC}, 0, 0, device, &made);
  printf("%d\n", __LINE__ - 1);
}

static void *work_under_a_name(void *unused) {
  pthread_setname_np(pthread_self(), "feeder");
  wait_for_launch(SHORT);
  return unused;
}

/* Goes on when the test has made this file. */
static void await_file(const char *path) {
  while (access(path, F_OK)) usleep(1000);
}

int main(int argc, char **argv) {
  start();
  list = new_immediate(QUEUE_IN_ORDER);
  done = new_event(0);
  char *memory = new_device_memory(SIZE), *middle = memory + 256;
  const float factor = 2.5f;
  const int count = -7;
  OK(zeKernelSetArgumentValue(kernel, 0, sizeof middle, &middle));
  OK(zeKernelSetArgumentValue(kernel, 1, sizeof factor, &factor));
  OK(zeKernelSetArgumentValue(kernel, 2, sizeof count, &count));
  OK(zeKernelSetArgumentValue(kernel, 3, 512, NULL));

  /* Ten short kernels, a pause of 100 ms, and one kernel as long as the next argument says, in ms. */
  CASE("healthy") {
    OK(zeCommandListAppendMemoryFill(list, memory, &count, sizeof count, SIZE, NULL, 0, NULL));
    for (int i = 0; i < 10; i++) wait_for_launch(SHORT);
    usleep(100000);
    kernel = new_kernel("solve");
    wait_for_launch(100000 * atoi(argv[2]) - 100);
    allocate_nothing();
  }
  CASE("queue") {
    ze_command_queue_handle_t queue = new_queue();
    list_t lists[2] = {new_list(0), new_list(0)};
    for (int i = 0; i < 2; i++) launch(lists[i], 10000, NULL), zeCommandListClose(lists[i]);
    for (int i = 0; i < 100; i++) {
      OK(zeCommandQueueExecuteCommandLists(queue, 1, lists + 1, NULL));
      OK(zeCommandQueueExecuteCommandLists(queue, 1, lists, NULL));
      OK(zeCommandQueueSynchronize(queue, FOREVER));
    }
    pthread_t thread;
    OK(pthread_create(&thread, NULL, work_under_a_name, NULL) || pthread_join(thread, NULL));
  }
  CASE("spin") {
    launch(list, LONG, done);
    while (zeEventQueryStatus(done)) continue;
  }
  /* Makes the same two fills again and again, at an address that belongs to a new allocation each time. */
  CASE("same-address") {
    void *previous = NULL;
    int reused = 0;
    for (int i = 0; i < 20; i++) {
      void *block = new_device_memory(SIZE);
      for (int j = 0; j < 2; j++) OK(zeCommandListAppendMemoryFill(list, block, &count, sizeof count, SIZE, NULL, 0, NULL));
      drain(list);
      OK(zeMemFree(context, block));
      reused += block == previous;
      previous = block;
    }
    printf("%d\n", reused);
  }
  /* Takes turns between two events that nothing signals, and dies. */
  CASE("killed-polls") {
    event_t other = new_event(0);
    for (int i = 0; i < 100000; i++) zeEventQueryStatus(done), zeEventHostSynchronize(other, 0);
    raise(SIGKILL);
  }
  CASE("signals") {
    for (int round = 0; round < 3; round++) {
      wait_for_launch(1 + round);
      if (round < 2) kill(getppid(), round ? SIGUSR2 : SIGUSR1), usleep(300000);
    }
  }
  CASE("slow") {
    wait_for_launch(SHORT);
    await_file(argv[2]);
    wait_for_launch(3 * VERY_LONG);
  }
  CASE("hang") {
    alarm(1);
    launch_after(new_event(0), list, SHORT, done);
    zeEventHostSynchronize(done, FOREVER);
  }
  CASE("use-after-destroy") {
    destroy(kernel);
    zeKernelSetGroupSize(kernel, 1, 1, 1);
  }
  CASE("wrong-context") {
    enter_new_context();
    zeCommandListAppendBarrier(list, new_event(0), 0, NULL);
    return 0;
  }
  CASE("wrong-stype") zeDeviceGetProperties(device, &(ze_device_properties_t){0});
  CASE("reset") launch(list, VERY_LONG, done), zeEventHostReset(done), drain(list);
  CASE("destroy") launch(list, VERY_LONG, done), zeEventDestroy(done), exit(0);
  CASE("free") launch(list, VERY_LONG, done), zeMemFree(context, memory), exit(0);
  CASE("double-free") zeMemFree(context, memory), zeMemFree(context, memory), exit(0);
  CASE("leak") for (int i = 0; i < 3; i++) new_host_memory(1024);
  OK(zeMemFree(context, memory));
  finish();
}
