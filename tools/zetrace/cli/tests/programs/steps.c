/* The library of steps.py. With no groups, `run` first makes a call that fails. */
#include "gpu.h"

static list_t list;

void begin(void) {
  start();
  list = new_immediate(QUEUE_IN_ORDER);
}

void run(uint32_t groups) {
  if (!groups) zeEventHostReset(NULL);
  void *memory = new_device_memory(4096);
  launch(list, groups + !groups, NULL);
  drain(list);
  OK(zeMemFree(context, memory));
}
