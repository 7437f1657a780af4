/* However long a destroy waits, it interrupts the other threads only a few times. */
#define _GNU_SOURCE
#include "rig.h"
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

static long fences;
static struct tool busy;

/* The layer reaches the kernel through this. */
long syscall(long number, ...) {
    long words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++) words[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_membarrier) INCREMENT(fences);
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static void destroy_busy(void) { OK(tracers.pfnDestroy(busy.handle)); }

int main(void) {
    start();
    attach(&busy);
    pthread_t caller = spawn_until_parked(park_in_driver);
    disable(&busy);
    pthread_t destroyer = spawn(destroy_busy);
    usleep(300000);
    unpark();
    join(caller);
    join(destroyer);
    CHECK(READ(fences) > 0 && READ(fences) < 10);
}
