/* Runs the script in the file that the first argument names. Each line is `THREAD VERB NUMBER...`.
 * Thread 0 runs its lines up to `join` while no other runs, and the rest when all others have ended. */
#include "gpu.h"
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MOST = 512, THREADS = 8 };
static struct line { int thread, count; char verb[16]; int numbers[MOST]; } lines[4096];
static int line_count;

/* Each command has an event, and a kernel and memory of its own. */
static event_t events[MOST];
static ze_kernel_handle_t kernels[MOST];
static void *memory[MOST];
static atomic_int is_issued[MOST];
static list_t lists[MOST];
static ze_command_queue_handle_t queues[MOST];

#define VERB(name) if (!strcmp(line->verb, name))

static void obey(struct line *line) {
  int *n = line->numbers;
  /* `launch` and `barrier` take a list, the command, its groups, and the commands that it waits for. */
  event_t waits[MOST];
  int wait_count = line->count > 3 ? line->count - 3 : 0;
  for (int i = 0; i < wait_count; i++) waits[i] = events[n[3 + i]];

  VERB("immediate") lists[n[0]] = new_immediate(n[1] ? QUEUE_IN_ORDER : 0);
  VERB("list") lists[n[0]] = new_list(n[1] ? ZE_COMMAND_LIST_FLAG_IN_ORDER : 0);
  VERB("queue") queues[n[0]] = new_queue();
  VERB("command") {
    char name[16];
    sprintf(name, "k%d", n[0]);
    events[n[0]] = new_event(0), kernels[n[0]] = new_kernel(name), memory[n[0]] = new_device_memory(64);
    OK(zeKernelSetArgumentValue(kernels[n[0]], 0, sizeof(void *), memory + n[0]));
  }
  VERB("launch") {
    ze_group_count_t groups = {n[2], 1, 1};
    OK(zeCommandListAppendLaunchKernel(lists[n[0]], kernels[n[1]], &groups, events[n[1]], wait_count, wait_count ? waits : NULL));
  }
  VERB("barrier") OK(zeCommandListAppendBarrier(lists[n[0]], events[n[1]], 0, NULL));
  VERB("execute") OK(zeCommandListClose(lists[n[1]]) || zeCommandQueueExecuteCommandLists(queues[n[0]], 1, lists + n[1], NULL));
  VERB("issued") is_issued[n[0]] = 1;
  VERB("after") while (!is_issued[n[0]]) usleep(50);
  VERB("sleep") usleep(n[0]);
  /* A wait has a number, which it passes as a part of its timeout. */
  VERB("wait-event") OK(zeEventHostSynchronize(events[n[0]], (1ull << 40) + n[1]));
  VERB("wait-list") OK(zeCommandListHostSynchronize(lists[n[0]], (1ull << 40) + n[1]));
  VERB("wait-queue") OK(zeCommandQueueSynchronize(queues[n[0]], (1ull << 40) + n[1]));
  VERB("poll") while (zeEventQueryStatus(events[n[0]])) usleep(100);
  VERB("signal") OK(zeEventHostSignal(events[n[0]]));
  VERB("free") OK(zeMemFree(context, memory[n[0]]));
  VERB("destroy-kernel") destroy(kernels[n[0]]);
}

static void *run_thread(void *thread) {
  for (int i = 0; i < line_count; i++)
    if (lines[i].thread == (intptr_t)thread) obey(lines + i);
  return NULL;
}

int main(int argc, char **argv) {
  FILE *script = fopen(argv[1], "r");
  char text[4096];
  for (struct line *line = lines; fgets(text, sizeof text, script); line++, line_count++) {
    line->thread = atoi(strtok(text, " \n"));
    strcpy(line->verb, strtok(NULL, " \n"));
    for (char *word; (word = strtok(NULL, " \n"));) line->numbers[line->count++] = atoi(word);
  }
  start();
  for (struct line *line = lines; line < lines + line_count; line++) {
    if (line->thread == 0) obey(line);
    VERB("join") {
      pthread_t threads[THREADS];
      for (intptr_t i = 1; i < THREADS; i++) OK(pthread_create(threads + i, NULL, run_thread, (void *)i));
      for (int i = 1; i < THREADS; i++) OK(pthread_join(threads[i], NULL));
    }
  }
  finish();
}
