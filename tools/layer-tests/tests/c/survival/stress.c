/* Tracers come and go under several calling threads. The argument is the number of rounds.
 * A second one has a sandbox refuse membarrier: `before` the first tracer, or `after` it. */
#include "rig.h"
#include <errno.h>
#include <string.h>
#ifdef __linux__
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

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

static void refuse_membarrier(void) {
#ifdef __linux__
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}));
    CHECK(syscall(SYS_membarrier, 0, 0, 0) == -1);
#endif
}

int main(int argc, char **argv) {
    rounds = atoi(argv[1]);
    start();
    if (argc > 2 && !strcmp(argv[2], "after")) {
        struct tool first = {0};
        attach(&first);
        detach(&first);
    }
    if (argc > 2) refuse_membarrier();
    pthread_t callers[] = {spawn(call), spawn(call), spawn(call)};
    pthread_t managers[] = {spawn(manage), spawn(manage)};
    for (size_t at = 0; at < COUNT(managers); at++) join(managers[at]);
    INCREMENT(stop);
    for (size_t at = 0; at < COUNT(callers); at++) join(callers[at]);
}
