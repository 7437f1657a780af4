/* Work that is in flight when something ends, or that never ends. */
#include "trap.h"

TRAP(pending_at_destroy) {
  list_t first = new_immediate(0), second = new_immediate(0);
  launch(first, 2000000, NULL);
  destroy(first);
  launch(second, 4000000, NULL);
  destroy(second);
  usleep(50000);
}

/* The list is left to the context, and the program never asks whether the kernel has ended. */
TRAP(pending_at_context_end) {
  launch(new_immediate(0), 2000000, NULL);
  usleep(30000);
  OK(zeContextDestroy(context));
  exit(0);
}

TRAP(pending_at_exit) {
  list_t list = new_immediate(0);
  launch(list, 1000, NULL);
  launch_after(new_event(0), new_immediate(0), 2000, NULL);
  launch(list, 3000, NULL);
  usleep(1000);
  exit(0);
}

TRAP(never_ends) {
  list_t list = new_immediate(0);
  launch_after(new_event(0), list, 1000, NULL);
  destroy(list);
  OK(zeContextDestroy(context));
  exit(0);
}

TRAP(forked) {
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

/* The driver never signals the first kernel's event. The program makes no wait, and dies without warning. */
TRAP(behind_a_silent_kernel) {
  list_t list = new_immediate(0);
  ze_kernel_handle_t ordinary = kernel;
  kernel = new_kernel("silent");
  launch(list, 1, NULL);
  kernel = ordinary;
  for (int i = 0; i < 200; i++) {
    launch(list, 1, NULL);
    usleep(20);
  }
  if (getenv("DIE")) _exit(0);
}
