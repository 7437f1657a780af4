/* What ordinary programs do, and a tracer may trip over. The first argument names one habit. */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "traps/trap.h"

static list_t list;

/* Tests count calls of this function, which the simulated driver answers without allocating. */
static void calls(int count) {
  while (count--) OK(zeDeviceGetStatus(device));
}

void work(void) {
  static char bytes[64];
  OK(zeCommandListAppendMemoryCopy(list, bytes, bytes + 32, 32, NULL, 0, NULL));
}

static void *in_thread(void *(*body)(void *)) {
  pthread_t thread;
  void *result;
  OK(pthread_create(&thread, NULL, body, NULL));
  OK(pthread_join(thread, &result));
  return result;
}

static void every(int microseconds, void (*handler)(int)) {
  signal(SIGALRM, handler);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void *work_with_cancellation_pending(void *unused) {
  static char from[1 << 24], to[1 << 24];
  pthread_cancel(pthread_self());
  calls(5000);
  OK(zeCommandListAppendMemoryCopy(list, to, from, sizeof to, NULL, 0, NULL));
  destroy(list);
  return "returned";
}

TRAP(cancellation) {
  list = new_immediate(0);
  void *result = in_thread(work_with_cancellation_pending);
  puts(result == PTHREAD_CANCELED ? "cancelled" : result);
}

static void leave(int signal) { exit(0); }

TRAP(exit_in_handler) {
  list = new_immediate(0);
  every(2000 + getpid() % 1000, leave);
  for (;;) work(), calls(1), zeCommandListHostSynchronize(list, 0);
}

static volatile sig_atomic_t is_child, forks;

static void split(int signal) {
  if (is_child || forks == 100) return;
  forks++;
  is_child = fork() == 0;
}

/* Each child goes on from wherever the signal found its parent, and then calls a function of its own. */
TRAP(fork_in_handler) {
  long count = 0;
  for (every(1000, split); !is_child && forks < 100; count++) calls(1);
  if (is_child) {
    OK(zeContextGetStatus(context));
    _exit(0);
  }
  for (int status; wait(&status) > 0;) OK(status);
  printf("%ld\n", count);
}

static void *call_for_ever(void *body) {
  for (;;) in_thread(body);
  return NULL;
}

static void *call_once(void *unused) { return calls(1), NULL; }

TRAP(fork_among_threads) {
  pthread_t thread;
  for (int i = 0; i < 2; i++) OK(pthread_create(&thread, NULL, call_for_ever, call_once));
  for (int i = 0, status; i < 20; i++) {
    if (fork() == 0) exit(zeContextGetStatus(context) != 0);
    OK(wait(&status) < 0 || status);
  }
  _exit(0);
}

/* The plugin's constructor calls this, under the dynamic linker's lock, once the main thread is under way. */
static volatile int is_loading, has_worked;

void in_constructor(void) {
  is_loading = 1;
  while (!has_worked) usleep(100);
  new_list(0);
}

static void *load_plugin(void *unused) { return dlopen(getenv("PLUGIN"), RTLD_NOW); }

TRAP(own_namespace) { OK(!dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW)); }

TRAP(calls_during_dlopen) {
  pthread_t thread;
  void *plugin;
  OK(pthread_create(&thread, NULL, load_plugin, NULL));
  while (!is_loading) usleep(100);
  list = new_immediate(0);
  work();
  drain(list);
  has_worked = 1;
  OK(pthread_join(thread, &plugin) || !plugin);
  printf("dlerror %s\n", dlerror() ? "is set" : "is clear");
}

TRAP(no_descriptors) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
  errno = EDOM;
  calls(10000);
  OK(errno != EDOM);
  setrlimit(RLIMIT_NOFILE, &limit);
  OK(zeContextGetStatus(context));
}

static void *call_when_told(void *pipe_ends) {
  char byte;
  OK(read(*(int *)pipe_ends, &byte, 1) != 1);
  return calls(10000), NULL;
}

TRAP(no_memory) {
  pthread_t thread;
  int ends[2];
  struct rlimit limit;
  OK(pipe(ends) || pthread_create(&thread, NULL, call_when_told, ends));
  getrlimit(RLIMIT_AS, &limit);
  OK(setrlimit(RLIMIT_AS, &(struct rlimit){1 << 20, limit.rlim_max}));
  /* Uses up what malloc already has. The bound protects the machine if the limit does not hold. */
  for (size_t size = 1 << 20, taken = 0; size; size -= size > 1024 ? size / 2 : 8)
    for (void *volatile block; (block = malloc(size)); (void)block) OK((taken += size) > 1 << 29);
  calls(10000);
  OK(write(ends[1], "", 1) != 1 || pthread_join(thread, NULL));
  setrlimit(RLIMIT_AS, &limit);
  OK(zeContextGetStatus(context));
}

TRAP(three_calls) { calls(3); }

/* The file has been made, and cannot be opened again for the 200 calls in the middle. */
TRAP(no_descriptors_for_inputs) {
  event_t events[64] = {new_event(0)};
  for (int i = 1; i < 64; i++) events[i] = events[0];
  list = new_list(0);
  calls(1);
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
  for (int i = 0; i < 200; i++) OK(zeCommandListAppendWaitOnEvents(list, 64, events));
  setrlimit(RLIMIT_NOFILE, &limit);
  OK(zeCommandListAppendWaitOnEvents(list, 64, events));
}

TRAP(many_calls) { calls(100000); }

TRAP(removes_the_trace) {
  OK(system("rm -r \"$ZETRACE_OUTPUT\""));
  calls(100000);
}

TRAP(killed_with_work_in_flight) {
  launch_after(new_event(0), new_immediate(0), 1, NULL);
  raise(SIGKILL);
}

/* Goes on until the file that STOP names appears. */
TRAP(busy) {
  while (access(getenv("STOP"), F_OK)) calls(20), usleep(1000);
}

TRAP(leak) {
  new_host_memory(64);
  OK(zeMemFree(context, new_host_memory(128)));
}

int main(int argc, char **argv) {
  for (int i = 0; i < trap_count; i++)
    if (!strcmp(argv[1], traps[i].name)) {
      start();
      traps[i].run();
      finish();
      return 0;
    }
  return 2;
}
