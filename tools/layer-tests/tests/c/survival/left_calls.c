/* A call that is left, or that waits on a fiber, stops no later call from being traced, and holds up no destroy. */
#include "rig.h"
#include <setjmp.h>
#include <ucontext.h>

static struct tool tool;
static jmp_buf out;
static ucontext_t home, fiber;

static void jump(void) { longjmp(out, 1); }
static void yield(void) { swapcontext(&fiber, &home); }
static void resume(void) { swapcontext(&home, &fiber); }
static void query_and_yield(void) { query(yield); }
static void destroy(void) { finish_tracer(tool.handle); }
static void nested(void) { CHECK(traced_by() == 0); }

/* Its buffer covers the frames of the call that was left, and leaves them as they were. */
static __attribute__((noinline)) void traced_from_deeper(void) {
    volatile char buffer[8192];
    buffer[0] = 1;
    CHECK(traced_by() == buffer[0]);
    query(nested);
}

static void leave_a_call(void) {
    if (!setjmp(out)) query(jump);
}

static void leave_and_park(void) {
    leave_a_call();
    park();
}

static void wait_on_fiber(void) {
    static char stack[1 << 17];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, query_and_yield, 0);
    resume();
}

static ze_result_t launch(void *list, void *kernel, void *groups, void *signal, uint32_t count, void *waits) {
    if (list) jump();
    return ZE_RESULT_SUCCESS;
}

/* The next call has its frames where those of the one that was left were. */
static void try_again(void) {
    static ze_command_list_dditable_t lists = {.pfnAppendLaunchKernel = (void *)launch};
    static struct tool own;
    static intptr_t round;
    OK(EXPORT(zeGetCommandListProcAddrTable)(ZE_API_VERSION_CURRENT, &lists));
    own.handle = create_tracer(&own);
    OK(tracers.pfnSetPrologues(own.handle, &(ze_callbacks_t){.CommandList.pfnAppendLaunchKernelCb = (void *)prologue}));
    enable(&own);
    for (round = 0; round < 4; round++)
        if (!setjmp(out)) lists.pfnAppendLaunchKernel((void *)(round % 2), NULL, NULL, NULL, 0, NULL);
    CHECK(own.prologues == 4);
    finish_tracer(own.handle);
}

int main(void) {
    start();
    try_again();
    attach(&tool);
    leave_a_call();
    traced_from_deeper();
    join(spawn(destroy));

    attach(&tool);
    leave_a_call();
    destroy();

    /* The thread that has left its call makes no other. */
    attach(&tool);
    pthread_t idle = spawn_until_parked(leave_and_park);
    destroy();
    unpark();
    join(idle);

    /* No epilogue runs once the tracer is gone, on whichever thread the fiber goes on. */
    for (int moves = 0; moves < 2; moves++) {
        attach(&tool);
        wait_on_fiber();
        traced_from_deeper();
        destroy();
        long before = READ(tool.epilogues);
        if (moves) join(spawn(resume)); else resume();
        CHECK(READ(tool.epilogues) == before);
    }
}
