/* polls LISTS: prints the nanoseconds that a successful poll takes, while that many lists wait with a kernel each. */
#include <time.h>

#include "gpu.h"

int main(int argc, char **argv) {
  enum { POLLS = 200000 };
  if (argc != 2) return 2;
  start();
  event_t gate = new_event(0), set = new_event(0);
  OK(zeEventHostSignal(set));
  for (int i = atoi(argv[1]); i > 0; i--) launch_after(gate, new_immediate(0), 1, NULL);
  clock_t began = clock();
  for (int i = 0; i < POLLS; i++) OK(zeEventQueryStatus(set));
  printf("%.0f\n", (clock() - began) * 1e9 / CLOCKS_PER_SEC / POLLS);
  OK(zeEventHostSignal(gate));
}
