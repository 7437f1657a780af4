/* Makes marks as the part of ITT does that is linked into a program: it has the collector fill in a list of functions. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct { unsigned long long parts[3]; } id;
static void *(*domain_create)(const char *), *(*string_handle_create)(const char *);
static void (*task_begin)(void *, id, id, void *), (*task_begin_fn)(void *, id, id, void *), (*task_end)(void *);
static void (*task_begin_ex)(void *, void *, unsigned long long, id, id, void *);
static void (*frame_begin_v3)(void *, id *), (*frame_end_v3)(void *, id *);
static int (*event_create)(const char *, int), (*event_start)(int);

#define SLOT(name) {"__itt_" #name, &name}
static struct slot { const char *name; void *pointer, *first_call, *when_absent; int group; } slots[] = {
    SLOT(domain_create), SLOT(string_handle_create), SLOT(task_begin), SLOT(task_begin_fn), SLOT(task_begin_ex), SLOT(task_end),
    SLOT(frame_begin_v3), SLOT(frame_end_v3), SLOT(event_create), SLOT(event_start), {0}};
static struct { char magic[8]; unsigned long states[6]; pthread_mutex_t mutex; void *library[3]; struct slot *slots; } global = {.slots = slots};

static void begin(void *domain, const char *name) { task_begin(domain, (id){0}, (id){0}, string_handle_create(name)); }

int main(void) {
  ((void (*)(void *))dlsym(dlopen(getenv("INTEL_LIBITTNOTIFY64"), RTLD_NOW), "__itt_api_init"))(&global);
  void *solver = domain_create("solver"), *reader = domain_create("reader"), *frames = domain_create("frame"), *tbb = domain_create("tbb");
  begin(tbb, "tbb_parallel_for");
  for (int i = 0; i < 3; i++) event_start(event_create("tick", 4));
  frame_begin_v3(frames, NULL), frame_begin_v3(frames, NULL), frame_end_v3(frames, NULL);
  begin(solver, "step");
  begin(reader, "step"), task_end(reader);
  task_begin_fn(solver, (id){0}, (id){0}, (void *)0x1234), task_end(solver);
  task_begin_ex(solver, NULL, 0, (id){0}, (id){0}, string_handle_create("timed")), task_end(solver);
  usleep(100000);
  task_end(solver);
  task_end(tbb);
}
