/* many CASE COUNT [PLUGIN...]: does one thing so many times. With -DPLUGIN=NAME, a library that waits in a function of that name. */
#define _GNU_SOURCE
#ifdef PLUGIN
__attribute__((noinline)) static void PLUGIN(void (*wait)(void)) {
  volatile char room[sizeof __func__ * 16];
  room[0] = 0, wait(), room[1] = room[0];
}

void enter(void (*wait)(void)) { PLUGIN(wait); }
#else
#include "gpu.h"
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>

#define CASE(name) if (!strcmp(argv[1], name))

static event_t event;

static void wait(void) { OK(zeEventHostSynchronize(event, 1)); }
static void on_signal(int signal) { wait(); }

int main(int argc, char **argv) {
  int count = atoi(argv[2]);
  start();
  event = new_event(0);
  CASE("polls") for (int i = 0; i < count; i++) OK(zeEventQueryStatus(event) != ZE_RESULT_NOT_READY);
  OK(zeEventHostSignal(event));
  CASE("successes") for (int i = 0; i < count; i++) OK(zeEventQueryStatus(event));
  /* The first event is used at the end. The simulator gives no address twice. */
  CASE("events") {
    ze_event_pool_handle_t pool = new_pool(0, NULL);
    event_t first = NULL, last;
    for (int i = 0; i < count; i++) {
      OK(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &last) || zeEventDestroy(last));
      if (!first) first = last;
    }
    zeEventQueryStatus(argc > 3 ? last : first);
  }
  /* The driver refuses the null kernel before it reads the value. */
  CASE("unmapped") {
    int *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 7;
    zeKernelSetArgumentValue(NULL, 0, sizeof *page, page);
    OK(munmap(page, 4096));
    zeKernelSetArgumentValue(NULL, 1, sizeof *page, page);
  }
  CASE("stacks") {
    for (int i = 3; i < argc; i++) {
      void *plugin = dlopen(argv[i], RTLD_NOW);
      for (int round = 0; round < count; round++) ((void (*)(void (*)(void)))dlsym(plugin, "enter"))(wait);
      OK(dlclose(plugin));
    }
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
  }
  finish();
}
#endif
