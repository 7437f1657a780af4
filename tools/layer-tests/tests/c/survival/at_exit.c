/* Calls from every kind of destructor are traced, while other threads keep calling. */
#include "rig.h"
#include <limits.h>

static struct tool tool;
static pthread_key_t keys[2];

static void report(const char *place) {
    CHECK(traced_by() == 1);
    dprintf(STDOUT_FILENO, "%s\n", place);
}

static void in_atexit(void) { report("atexit"); }
static void in_library_destructor(void) { report("library"); }

/* Sets its key again, so that it runs in every round of destructors. */
static void in_key_destructor(void *key) {
    report("key");
    OK(pthread_setspecific(*(pthread_key_t *)key, key));
}

static void set_keys(void) {
    for (size_t at = 0; at < COUNT(keys); at++) OK(pthread_setspecific(keys[at], &keys[at]));
}

static void call_and_set_keys(void) {
    query(NULL);
    set_keys();
}

static void call_for_ever(void) {
    OK(sem_post(&parked));
    for (;;) CHECK(traced_by() == 1);
}

int main(int argc, char **argv) {
    /* Set up before the layer, so these run after whatever the layer does at exit. */
    OK(atexit(in_atexit));
    *(action *)dlsym(dlopen(argv[1], RTLD_NOW), "farewell") = in_library_destructor;

    /* One key on each side of the layer's own. */
    OK(pthread_key_create(&keys[0], in_key_destructor));
    start();
    attach(&tool);
    OK(pthread_key_create(&keys[1], in_key_destructor));
    _Static_assert(PTHREAD_DESTRUCTOR_ITERATIONS == 4, "the expected output counts on it");
    join(spawn(set_keys));
    join(spawn(call_and_set_keys));

    spawn_until_parked(call_for_ever);
    spawn_until_parked(call_for_ever);
}
