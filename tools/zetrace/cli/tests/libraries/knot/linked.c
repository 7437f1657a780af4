// linked WAY: calls the library in one way, and prints what it gets.
#define _GNU_SOURCE
#include "knot.h"
#include <dlfcn.h>
#include <errno.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

static volatile int is_in_call;
static jmp_buf way_out;

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void*, size_t);
void* malloc(size_t size) { return is_in_call ? abort(), NULL : __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return is_in_call ? abort(), NULL : __libc_calloc(count, size); }
void* realloc(void* old, size_t size) { return is_in_call ? abort(), NULL : __libc_realloc(old, size); }

static int negate(int x) { return knot_negate(x); }
static int leave(int x) { longjmp(way_out, 1); }
__attribute__((noinline)) static double from_deep_down(void) {
    volatile char room[512] = {0};
    return knot_sum("id", 1, 0.25) + room[0];
}

// An exception aborts where two frames have one address.
struct walk { unsigned long last; int twins, reaches_main; };
int main(int, char**);
static _Unwind_Reason_Code visit(struct _Unwind_Context* frame, void* data) {
    struct walk* walk = data;
    walk->twins += walk->last == _Unwind_GetCFA(frame);
    walk->reaches_main |= _Unwind_GetRegionStart(frame) == (unsigned long)main;
    return walk->last = _Unwind_GetCFA(frame), _URC_NO_REASON;
}
static int count_twin_frames(int x) {
    struct walk walk = {0};
    _Unwind_Backtrace(visit, &walk);
    return walk.reaches_main ? walk.twins : -1;
}

static void show(double value) { printf("%g ", value); }

#define TEN(x) x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7, x + 8, x + 9
#define MANY(x) TEN(x), TEN(x + 10), TEN(x + 20), TEN(x + 30), TEN(x + 40), TEN(x + 50), TEN(x + 60), TEN(x + 70)

int main(int argc, char** argv) {
    if (!strcmp(argv[1], "plain")) {
        dlopen("./missing.so", RTLD_NOW);
        errno = EDOM, is_in_call = 1;
        int first = knot_twice(1), code = errno;
        is_in_call = 0;
        show(first), show(code), show(!dlerror()), show(knot_four_times(1)), show(knot_pass(negate, 5));
        show(knot_edition()), show(knot_chosen());
    } else if (!strcmp(argv[1], "addresses")) {
        show(knot_is_own(knot_twice)), show(knot_is_own(dlsym(RTLD_DEFAULT, "knot_twice"))), show(knot_is_own(knot_steps[0]));
        show(knot_steps[0](4));
    } else if (!strcmp(argv[1], "itself")) {
        show(knot_finds_itself());
    } else if (!strcmp(argv[1], "variadic")) {
        char kinds[161] = {0};
        memset(memset(kinds, 'd', 160), 'i', 80);
        is_in_call = 1;
        double sum = knot_sum(kinds, MANY(0), MANY(0.5));
        is_in_call = 0;
        show(sum), show(knot_each(negate, 1, 2, 3, 4, 5, 6, 7.5, 100));
        if (!setjmp(way_out)) knot_each(leave, 0, 0, 0, 0, 0, 0, 0.0, 0);
        show(from_deep_down());
    } else if (!strcmp(argv[1], "unwinding")) {
        show(knot_each(count_twin_frames, 0, 0, 0, 0, 0, 0, 0.0, 0));
    } else if (!strcmp(argv[1], "look-ups")) {
        void* found;
        show(((knot_step)knot_find("knot_hidden"))(1)), show(((knot_step)knot_find("knot_unknown"))(1));
        show(((long (*)(long, long, long))knot_find("knot_scale"))(2, 3, 4));
        knot_find_version("knot_scale", 1, &found), show(((knot_step)found)(2));
        knot_find_version("knot_scale", 2, &found), show(((long (*)(long, long))found)(1L << 40, 2));
        knot_find_version("knot_twice", 3, &found), show(((knot_step)found)(1));
    }
}
