/* Tracers come and go under several calling threads. The argument is the number of rounds. */
#include "rig.h"

static long stop;
static int rounds;

static void call(void) {
    for (unsigned calls = 1; !READ(stop); calls++) query(calls % 64 ? NULL : (action)sched_yield);
}

static void manage(void) {
    struct tool *tools = calloc(rounds, sizeof *tools);
    for (struct tool *tool = tools; tool < tools + rounds; tool++) {
        attach(tool);
        while (!READ(tool->prologues)) sched_yield();
        disable(tool);
        enable(tool);
        detach(tool);
        /* From here on, a callback fails the test. */
        tool->in_prologue = tool->in_epilogue = abort;
    }
    for (int at = 0; at < rounds; at++) CHECK(tools[at].prologues == tools[at].epilogues);
    free(tools);
}

int main(int argc, char **argv) {
    rounds = atoi(argv[1]);
    start();
    pthread_t callers[] = {spawn(call), spawn(call), spawn(call)};
    pthread_t managers[] = {spawn(manage), spawn(manage)};
    for (size_t at = 0; at < COUNT(managers); at++) join(managers[at]);
    INCREMENT(stop);
    for (size_t at = 0; at < COUNT(callers); at++) join(callers[at]);
}
