/* Calls from awkward places. The first argument names one; each exits with 0 if it went as it does untraced. */
#define _GNU_SOURCE
#include "../../programs/fiber.h"
#include "reed.h"
#include <errno.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { PAGE = 4096, FIBERS = 300 };
static long number;
static ucontext_t home, fibers[FIBERS];
static sigjmp_buf out;

static int add_inside(int id) { return reed_add(id, 0); }

static void every_kind_of_call(int unused) {
    static struct reed_node nodes[40];
    for (int at = 0; at < 40; at++) nodes[at] = (struct reed_node){"label", at < 39 ? &nodes[at + 1] : 0};
    for (int round = unused; round < 3000; round++) reed_add(1, 2), reed_text("text"), reed_text((char *)8), reed_walk(nodes);
}
static void stack(void) { printf("%ld\n", run_with_room(every_kind_of_call, number)); }

static int yield(int id) {
    swapcontext(&fibers[id], &home);
    return id;
}
static void visit_and_yield(int id) { CHECK(reed_visit(yield, id) == id + 1); }
static void many_fibers(void) {
    for (int id = 0; id < FIBERS; id++) make_fiber(&fibers[id], &home, visit_and_yield, id);
    for (int turn = 0; turn < 2 * FIBERS; turn++) swapcontext(&home, &fibers[turn % FIBERS]);
    reed_visit(add_inside, 7);
}

static void *resume_first(void *unused) {
    swapcontext(&home, &fibers[0]);
    reed_add(1, 1);
    return unused;
}
static void moved_fiber(void) {
    pthread_t thread;
    make_fiber(&fibers[0], &home, visit_and_yield, 0);
    swapcontext(&home, &fibers[0]);
    pthread_create(&thread, 0, resume_first, 0);
    pthread_join(thread, 0);
    reed_add(2, 2);
}

/* Its buffer covers the frames of a call that was left, and leaves them as they were. */
static __attribute__((noinline)) void from_deeper(int bytes) {
    volatile char buffer[bytes];
    buffer[0] = 0;
    CHECK(reed_text("later") > buffer[0]);
}
static int jump(int id) { siglongjmp(out, id); }
static void left_calls(void) {
    for (volatile int round = 0; round < 2000; round++) {
        if (!sigsetjmp(out, 0)) reed_visit(jump, 1);
        from_deeper(16 + round * 16);
    }
}

static void on_timer(int signal) { siglongjmp(out, signal); }
static void left_by_timer(void) {
    signal(SIGALRM, on_timer);
    for (volatile int round = 0; round < 400; round++) {
        if (!sigsetjmp(out, 1)) {
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, 0);
            for (;;) reed_add(1, 2);
        }
        from_deeper(4096);
    }
}

static volatile int handled;
static void call_in_handler(int signal) { handled += reed_add(signal, 0) == signal; }
static void calls_in_handlers(void) {
    signal(SIGALRM, call_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
    while (handled < 500) reed_text("busy");
    signal(SIGALRM, SIG_IGN);
    printf("%d\n", handled);
}

static void bare_children(void) {
    reed_text("parent");
    for (int round = 0; round < 4; round++) {
        int status, child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
        for (int at = 0; at < 5000; at++) reed_add(round, !child);
        if (!child) _exit(0);
        CHECK(wait(&status) == child && status == 0);
    }
}

/* A page that the recorder has read, and that has gone since. */
static char *gone_page(void) {
    char *page = mmap(0, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    reed_text(strcpy(page, "there"));
    mprotect(page, PAGE, PROT_NONE);
    return page;
}
static void on_fault(int signal, siginfo_t *info, void *context) {
    handled += signal == SIGSEGV && context;
    mprotect(info->si_addr, PAGE, PROT_READ);
}
static void *read_while_blocked(void *unused) {
    sigset_t all, now;
    char *page = gone_page();
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, 0);
    reed_text(page);
    CHECK(!pthread_sigmask(SIG_BLOCK, 0, &now) && sigismember(&now, SIGSEGV));
    return unused;
}
static void own_handlers(void) {
    struct sigaction own = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_RESETHAND}, old;
    pthread_t thread;
    reed_text(gone_page());
    CHECK(signal(SIGBUS, SIG_DFL) == SIG_DFL);
    CHECK(!sigaction(SIGSEGV, &own, &old) && old.sa_handler == SIG_DFL && !(old.sa_flags & (SA_SIGINFO | SA_ONSTACK)));
    char *page = gone_page();
    reed_text(page);
    CHECK(!handled && !sigaction(SIGSEGV, 0, &old) && old.sa_sigaction == on_fault && old.sa_flags & SA_RESETHAND);
    CHECK(*(volatile char *)page == 't' && handled == 1);
    CHECK(!sigaction(SIGSEGV, 0, &old) && old.sa_handler == SIG_DFL);
    pthread_create(&thread, 0, read_while_blocked, 0);
    pthread_join(thread, 0);
}
static void own_fault(void) { handled = *(volatile char *)gone_page(); }
static void sent_fault(void) { reed_add(1, 1), raise(SIGBUS); }

static void sandbox(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}));
    reed_text(strdup("on the heap"));
    reed_text((char *)8);
}

static void cut_file(void) {
    char pattern[4096];
    glob_t found;
    for (int at = 0; at < 100; at++) reed_add(1, 2);
    snprintf(pattern, sizeof pattern, "%s/*.zetrace", getenv("ZETRACE_OUTPUT"));
    CHECK(!glob(pattern, 0, 0, &found) && !truncate(found.gl_pathv[0], number));
    for (int at = 0; at < 1000; at++) CHECK(reed_add(1, 2) == 3);
}

static void durations(void) {
    static char text[1000];
    memset(text, 'a', sizeof text - 1);
    for (int at = 0; at < 500; at++) reed_texts(0, 0, 0, 0, 0, 0, 0, 0), reed_texts(text, text, text, text, text, text, text, text);
}

/* The first function of some fibers returns to an address where nothing is. */
static void on_bad_ground(int id) {
    *((void *volatile *)__builtin_frame_address(0) + 1) = (void *)0x1234;
    reed_visit(add_inside, id);
    usleep(1);
    setcontext(&home);
}
static int wait_long(int id) { return usleep(2000) + id; }
static void slow_on_bad_ground(int id) {
    *((void *volatile *)__builtin_frame_address(0) + 1) = (void *)0x1234;
    reed_visit(wait_long, id);
    setcontext(&home);
}
static void bad_ground(void) {
    make_fiber(&fibers[0], &home, visit_and_yield, 0);
    make_fiber(&fibers[1], &home, on_bad_ground, 1);
    make_fiber(&fibers[2], &home, slow_on_bad_ground, 2);
    for (int turn = 0; turn < 4; turn++) swapcontext(&home, &fibers[turn % 3]);
}

int main(int count, char **arguments) {
#define PLACE(name) {#name, name}
    const struct { const char *name; void (*run)(void); } places[] = {
        PLACE(stack), PLACE(many_fibers), PLACE(moved_fiber), PLACE(left_calls), PLACE(left_by_timer),
        PLACE(calls_in_handlers), PLACE(bare_children), PLACE(own_handlers), PLACE(own_fault), PLACE(sent_fault),
        PLACE(sandbox), PLACE(cut_file), PLACE(durations), PLACE(bad_ground),
    };
    number = count > 2 ? atol(arguments[2]) : 0;
    for (size_t at = 0; at < sizeof places / sizeof *places; at++)
        if (!strcmp(arguments[1], places[at].name)) return places[at].run(), 0;
    return 2;
}
