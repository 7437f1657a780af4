// Calls the library from its constructor, on another thread, and as its last act.
#include "knot.h"
#include <pthread.h>

#ifdef OLD
__asm__(".symver knot_edition, knot_edition@KNOT_1");
#endif

int early;

static void* work(void* nothing) { return early = knot_negate(1), nothing; }

#ifndef QUIET
__attribute__((constructor))
#endif
void start(void) {
    pthread_t thread;
    if (!pthread_create(&thread, 0, work, 0)) pthread_join(thread, 0);
}

int twice(int x) { return knot_twice(x); }
int edition(int x) { return knot_edition(); }
int finds_itself(int x) { return knot_finds_itself(); }
