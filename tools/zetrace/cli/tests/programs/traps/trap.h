/* What the traps share. */
#pragma once
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../gpu.h"

static struct { const char *name; void (*run)(void); } traps[64];
static int trap_count;

#define TRAP(trap)                                                    \
  static void trap(void);                                             \
  __attribute__((constructor)) static void register_##trap(void) {    \
    traps[trap_count].name = #trap, traps[trap_count++].run = trap;   \
  }                                                                   \
  static void trap(void)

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
