#define _GNU_SOURCE
#include "knot.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#ifndef RELEASE
#define RELEASE 0
#endif

knot_step knot_steps[1] = {knot_twice};

int knot_twice(int x) { return errno = errno == EDOM ? EBUSY : errno, 2 * x + RELEASE; }
int knot_four_times(int x) { return knot_twice(knot_twice(x)); }
int knot_pass(knot_step step, int x) { return step(x); }
int knot_negate(int x) { return -x; }
int knot_is_own(knot_step step) { return step == knot_twice && knot_negate(1) == -1; }

int knot_finds_itself(void) {
    Dl_info info;
    return dladdr(knot_twice, &info) && strstr(info.dli_fname, "libknot") && !strcmp(info.dli_sname, "knot_twice") &&
           info.dli_saddr == knot_twice;
}

int first_edition(void) { return 1; }
int second_edition(void) { return 2; }
__asm__(".symver first_edition, knot_edition@KNOT_1\n.symver second_edition, knot_edition@@KNOT_2");

static int seven(void) { return 7; }
static int (*choose(void))(void) { return seven; }
int knot_chosen(void) __attribute__((ifunc("choose")));

double knot_sum(const char* kinds, ...) {
    va_list rest;
    va_start(rest, kinds);
    double sum = 0;
    for (int weight = 1; *kinds; weight++) sum += weight * (*kinds++ == 'i' ? va_arg(rest, int) : va_arg(rest, double));
    va_end(rest);
    return sum;
}

int knot_each(knot_step step, int a, int b, int c, int d, int e, int f, double g, ...) {
    va_list rest;
    va_start(rest, g);
    int last = va_arg(rest, int);
    va_end(rest);
    return step(last) + a + b + c + d + e + f + (int)g;
}

static int hidden(int x) { return x + 1000; }
static int scale(int x) { return 10 * x; }
static long scale_v2(long x, long by) { return x * by; }
static long scale_v3(long x, long by, long more) { return x * by + more; }
int knot_scale(int x) __attribute__((alias("scale")));
long knot_scale_v2(long x, long by) __attribute__((alias("scale_v2")));
long knot_undeclared(long x, long by, long more) __attribute__((alias("scale_v3")));

void* knot_find(const char* name) { return !strcmp(name, "knot_scale") ? (void*)scale_v3 : (void*)hidden; }

int knot_find_version(const char* name, int version, void** found) {
    *found = version == 1 ? (void*)scale : version == 2 ? (void*)scale_v2 : (void*)hidden;
    return 0;
}
