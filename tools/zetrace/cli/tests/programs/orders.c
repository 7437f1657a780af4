/* Ways to order work, to reach memory and to learn that work has ended. The first argument names one.
 * With a second argument `early`, the program does not wait where it must. */
#include "gpu.h"
#include <signal.h>
#include <unistd.h>

#define CASE(name) if (!strcmp(argv[1], name))
/* Groups for a kernel of 30 ms. */
enum { LONG = 2999900, SIZE = 1 << 20 };

static volatile int is_told;
static void tell(void *unused) { is_told = 1; }

static void use(const char *name, void *memory) {
  kernel = new_kernel(name);
  OK(zeKernelSetArgumentValue(kernel, 0, sizeof memory, &memory));
}

static ze_image_handle_t new_image(void) {
  ze_image_desc_t desc = {ZE_STRUCTURE_TYPE_IMAGE_DESC, .type = ZE_IMAGE_TYPE_2D, .width = 1024, .height = 512, .depth = 9};
  desc.format.layout = ZE_IMAGE_FORMAT_LAYOUT_16_16_16_16;
  ze_image_handle_t made;
  OK(zeImageCreate(context, device, &desc, &made));
  return own(zeImageDestroy, made);
}

/* The parent is zetrace. */
static void record(int is_on) { kill(getppid(), is_on ? SIGUSR1 : SIGUSR2), usleep(300000); }

int main(int argc, char **argv) {
  int is_early = argc > 2;
  CASE("paused") record(1);
  start();
  list_t list = new_immediate(0), other = new_immediate(QUEUE_IN_ORDER);
  event_t done = new_event(0), gate = new_event(0);
  void *memory = new_device_memory(SIZE);
  use("first", memory);

  CASE("out-of-order") {
    launch(list, LONG, NULL);
    if (!is_early) OK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    use("second", NULL), launch(list, 1, done);
    OK(zeEventHostSynchronize(done, FOREVER));
  }
  /* One list waits and resets, twice, before the other signals at all. */
  CASE("ping-pong") {
    event_t answer = new_event(0);
    for (int i = 0; i < 2; i++) {
      OK(zeCommandListAppendWaitOnEvents(other, 1, &gate) || zeCommandListAppendEventReset(other, gate));
      OK(zeCommandListAppendSignalEvent(other, i ? done : answer));
    }
    launch(list, LONG, gate), launch_after(answer, list, LONG, gate);
    OK(zeEventHostSynchronize(is_early ? answer : done, FOREVER));
  }
  CASE("long-list") {
    enum { COUNT = 1500 };
    static event_t all[COUNT];
    for (int i = 0; i < COUNT; i++) launch(list, 1, all[i] = new_event(0));
    OK(zeCommandListAppendBarrier(other, done, COUNT - is_early, all) || zeEventHostSynchronize(done, FOREVER));
  }
  CASE("host-function") {
    launch_after(is_early ? gate : NULL, list, LONG, done);
    OK(looked_up("zeCommandListAppendHostFunction")(list, tell, NULL, NULL, NULL, 1, &done));
    while (!is_early && !is_told) zeEventQueryStatus(gate), usleep(1000);
  }
  /* Only the device's times show that the function cannot have run. */
  CASE("slow-host-function") {
    launch(other, 10 * LONG, NULL), launch(other, 1, NULL);
    OK(looked_up("zeCommandListAppendHostFunction")(other, tell, NULL, NULL, NULL, 0, NULL));
    while (!is_early && !is_told) zeEventQueryStatus(gate), usleep(1000);
  }
  CASE("image") {
    OK(zeCommandListAppendImageCopyToMemory(list, memory, new_image(), NULL, done, 0, NULL));
    if (!is_early) OK(zeEventHostSynchronize(done, FOREVER));
  }
  CASE("policy") {
    launch(list, LONG, NULL);
    ze_memory_free_ext_desc_t how = {ZE_STRUCTURE_TYPE_MEMORY_FREE_EXT_DESC, .freePolicy = is_early ? 0 : ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_DEFER_FREE};
    OK(zeMemFreeExt(context, &how, memory));
    memory = new_device_memory(1);
  }
  CASE("mapped") {
    char *range;
    ze_physical_mem_handle_t pages;
    OK(zeVirtualMemReserve(context, NULL, 1024 * SIZE, (void **)&range));
    OK(zePhysicalMemCreate(context, device, &(ze_physical_mem_desc_t){ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, .size = 8 * SIZE}, &pages));
    for (int i = 0; i < 2; i++) OK(zeVirtualMemMap(context, range + i * 4 * SIZE, 4 * SIZE, pages, i * 4 * SIZE, ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE));
    use("second", range + 5 * SIZE), launch(list, LONG, done);
    OK(zeVirtualMemUnmap(context, range, 4 * SIZE));
    if (!is_early) OK(zeEventHostSynchronize(done, FOREVER));
    OK(zeVirtualMemUnmap(context, range + 4 * SIZE, 4 * SIZE));
    drain(list);
    OK(zePhysicalMemDestroy(context, pages) || zeVirtualMemFree(context, range, 1024 * SIZE));
  }
  CASE("typed") {
    const float tiny = 1e-20f;
    const int large = 1000000000;
    use("_Z5scalePffiPU3AS3f", memory);
    OK(zeKernelSetArgumentValue(kernel, 1, 4, &tiny) || zeKernelSetArgumentValue(kernel, 2, 4, &large) || zeKernelSetArgumentValue(kernel, 3, 8, NULL));
    launch(list, 1, NULL);
    use("untyped", memory);
    OK(zeKernelSetArgumentValue(kernel, 1, 4, &tiny) || zeKernelSetArgumentValue(kernel, 2, 8, NULL));
    launch(list, 1, NULL), drain(list);
  }
  CASE("paused") {
    launch(list, 1, NULL), drain(list);
    record(0);
    OK(zeKernelSetArgumentValue(kernel, 0, 4, &argc));
    record(1);
    launch(list, 1, NULL), drain(list);
  }
  CASE("foreign") {
    struct { uint32_t stype; void *next; char more[64]; } extension = {ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    ze_command_queue_handle_t queue;
    OK(zeCommandQueueCreate(context, device, &(ze_command_queue_desc_t){ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, &extension}, &queue));
    own(zeCommandQueueDestroy, queue);
    zeDriverGetExtensionFunctionAddress(driver, "zexNothing", &extension.next);
  }
  OK(zeMemFree(context, memory));
  CASE("host-function") if (is_early) OK(zeEventHostSignal(gate));
  OK(zeCommandListHostSynchronize(list, FOREVER) || zeCommandListHostSynchronize(other, FOREVER));
  finish();
}
