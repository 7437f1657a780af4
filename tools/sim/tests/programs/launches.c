/* launches ROUNDS none|timed: for each round of 100,000 launches, prints the thread's
   CPU nanoseconds a launch, and the kilobytes that the process has resident after it. */
#define _GNU_SOURCE
#include <time.h>

#include "gpu.h"

enum { ROUND = 100000, BETWEEN_WAITS = 1000 };

static double cpu_nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static long resident_kilobytes(void) {
  char line[256];
  long size = -1;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "VmRSS: %ld", &size);
  fclose(status);
  return size;
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  start();
  list_t list = new_immediate(QUEUE_IN_ORDER);
  event_t event = strcmp(argv[2], "timed") ? NULL : new_event(TIMESTAMPS);
  for (int round = atoi(argv[1]); round > 0; round--) {
    double spent = 0;
    for (int done = 0; done < ROUND; done += BETWEEN_WAITS) {
      double began = cpu_nanoseconds();
      for (int i = 0; i < BETWEEN_WAITS; i++) launch(list, 1, event);
      spent += cpu_nanoseconds() - began;
      /* Asleep while the device works, since a wait would spin. */
      nanosleep(&(struct timespec){0, 1250 * BETWEEN_WAITS}, NULL);
      began = cpu_nanoseconds();
      drain(list);
      spent += cpu_nanoseconds() - began;
    }
    printf("%.0f %ld\n", spent / ROUND, resident_kilobytes());
  }
  finish();
}
