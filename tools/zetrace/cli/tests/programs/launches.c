/* launches ROUNDS COUNT none|plain|timed [copies]: after each round of COUNT launches, or copies on a copy
   engine, prints the thread's CPU nanoseconds for one, and the kilobytes that the process has resident, files aside.
   Each signals no event, a plain one or one with timestamps. */
#define _GNU_SOURCE
#include <time.h>

#include "gpu.h"

enum { BETWEEN_WAITS = 500 };

static double cpu_nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static long resident_kilobytes(void) {
  char line[256];
  long size = -1;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "RssAnon: %ld", &size);
  fclose(status);
  return size;
}

int main(int argc, char **argv) {
  if (argc < 4) return 2;
  start();
  int count = atoi(argv[2]), has_events = strcmp(argv[3], "none"), copies = argc > 4;
  list_t list = new_immediate_in(copies ? copy_group() : 0, QUEUE_IN_ORDER);
  char *host = new_host_memory(64), *remote = new_device_memory(64);
  event_t events[BETWEEN_WAITS] = {0};
  for (int i = 0; has_events && i < BETWEEN_WAITS; i++) events[i] = new_event(strcmp(argv[3], "timed") ? 0 : TIMESTAMPS);
  for (int round = atoi(argv[1]); round > 0; round--) {
    double spent = 0;
    for (int done = 0; done < count; done += BETWEEN_WAITS) {
      double began = cpu_nanoseconds();
      for (int i = 0; i < BETWEEN_WAITS; i++)
        if (copies) OK(zeCommandListAppendMemoryCopy(list, remote, host, 64, events[i], 0, NULL));
        else launch(list, 1, events[i]);
      spent += cpu_nanoseconds() - began;
      /* Asleep while the device works, since a wait would spin. */
      nanosleep(&(struct timespec){0, 1250 * BETWEEN_WAITS}, NULL);
      began = cpu_nanoseconds();
      drain(list);
      spent += cpu_nanoseconds() - began;
      for (int i = 0; has_events && i < BETWEEN_WAITS; i++) OK(zeEventHostReset(events[i]));
    }
    printf("%.0f %ld\n", spent / count, resident_kilobytes());
  }
  finish();
}
