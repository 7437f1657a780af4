/* A child works, whatever the parent's other threads were doing. */
#include "rig.h"
#include <sys/wait.h>

static struct tool tool;
static long stop;
static pid_t child;

static void churn(void) {
    while (!READ(stop)) {
        zel_tracer_handle_t tracer = create_tracer(NULL);
        OK(tracers.pfnSetEnabled(tracer, true));
        finish_tracer(tracer);
    }
}

static void fork_here(void) { CHECK((child = fork()) >= 0); }

static void be_the_child(void) {
    CHECK(traced_by() == 1);
    /* The parent's parked call is never finished here, and must not be waited for. */
    finish_tracer(tool.handle);
    struct tool own = {0};
    attach(&own);
    CHECK(traced_by() == 1);
    detach(&own);
    _exit(0);
}

int main(void) {
    start();
    tool.in_prologue = park;
    attach(&tool);
    pthread_t caller = spawn_until_parked(query_once);
    tool.in_prologue = NULL;
    pthread_t churner = spawn(churn);

    for (int round = 0; round < 200; round++) {
        if (round % 2) query(fork_here);
        else fork_here();
        if (!child) be_the_child();
        int status;
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    INCREMENT(stop);
    unpark();
    join(caller);
    join(churner);
    detach(&tool);
}
