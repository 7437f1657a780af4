/* Fibers whose stacks have a guard below, and a measure of how much of one was used. */
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { FIBER_STACK = 1 << 18, FIBER_GUARD = 1 << 20, PAINT = 0xa5 };

static void make_fiber(ucontext_t *fiber, ucontext_t *home, void (*run)(int), int argument) {
    char *area = mmap(0, FIBER_GUARD + FIBER_STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(area + FIBER_GUARD, FIBER_STACK, PROT_READ | PROT_WRITE);
    getcontext(fiber);
    fiber->uc_stack = (stack_t){.ss_sp = area + FIBER_GUARD, .ss_size = FIBER_STACK};
    fiber->uc_link = home;
    makecontext(fiber, (void (*)(void))run, 1, argument);
}

/* Runs on a stack that has `room` bytes above its guard, and gives how many of them were written. */
static inline long run_with_room(void (*run)(int), long room) {
    ucontext_t home, fiber;
    make_fiber(&fiber, &home, run, 0);
    unsigned char *bottom = fiber.uc_stack.ss_sp, *lowest = bottom;
    memset(bottom, PAINT, room);
    fiber.uc_stack.ss_size = room;
    makecontext(&fiber, (void (*)(void))run, 1, 0);
    swapcontext(&home, &fiber);
    while (*lowest == PAINT) lowest++;
    return bottom + room - lowest;
}
