/* Starts Level Zero, or works with it, on a guarded stack of the given size. Prints how much of that was used. */
#include "../programs/fiber.h"
#include "../programs/gpu.h"

static void start_up(int unused) { start(); }

static list_t list;
static event_t event;

static void work(int unused) {
  for (int round = 0; round < 3000; round++) {
    OK(zeCommandListAppendBarrier(list, event, 0, NULL));
    OK(zeEventHostSynchronize(event, UINT64_MAX));
    OK(zeEventHostReset(event));
  }
}

int main(int argc, char **argv) {
  int is_start = !strcmp(argv[1], "start");
  if (!is_start) start(), list = new_immediate(0), event = new_event(0);
  printf("%ld\n", run_with_room(is_start ? start_up : work, atol(argv[2])));
}
