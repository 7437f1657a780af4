/* habits CASE DLL [layer-first]: what only Windows does to a layer. It prints `done` at its very end. */
#define BESIDE_INTEL
#include "../survival/rig.h"
#include <errno.h>
#include <string.h>

#define CASE(name) if (!strcmp(argv[1], name))

static struct tool tool;
static void *home, *fiber;
static action throw, in_driver;

static void done(void) { WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), "done", 4, &(DWORD){0}, NULL); }
static void destroy(void) { finish_tracer(tool.handle); }

static void destroy_and_call(void) {
    destroy();
    long before = tool.prologues;
    query(NULL);
    CHECK(tool.prologues == before);
    done();
}

static void nested(void) { CHECK(traced_by() == 0); }
static void sleep_a_while(void) { OK(sem_post(&parked)); Sleep(300); }
static void sleep_in_driver(void) { query(sleep_a_while); }
static void yield(void) { SwitchToFiber(home); }
static void WINAPI query_and_yield(void *unused) { query(yield), yield(); }
static void resume(void) { home = IsThreadAFiber() ? GetCurrentFiber() : ConvertThreadToFiber(NULL), SwitchToFiber(fiber); }
static void query_with_action(void) { query(in_driver); }
static void swap_errors(void) { CHECK(GetLastError() == 11 && errno == 12); SetLastError(21), errno = 22; }

static void churn(void) {
    OK(sem_post(&parked));
    for (;;) {
        struct tool *other = calloc(1, sizeof *other);
        attach(other);
        finish_tracer(other->handle);
    }
}

/* The first call of a thread takes another way through the layer than the later ones. */
static void pass_errors(void) {
    for (int call = 0; call < 2; call++) {
        errno = 12, SetLastError(11);
        query(swap_errors);
        CHECK(GetLastError() == 21 && errno == 22);
    }
}

int main(int argc, char **argv) {
    /* An exit unloads the later of the two first. */
    if (argc > 3) open_layer();
    void *library = dlopen(argv[2], RTLD_NOW);
    action *farewell = dlsym(library, "farewell");
    start();
    attach(&tool);
    CASE("exit-in-call") spawn_until_parked(park_in_driver), *farewell = destroy_and_call;
    CASE("exit-in-lock") {
        for (int thread = 0; thread < 3; thread++) spawn_until_parked(churn);
        Sleep(30);
        *farewell = destroy_and_call;
    }
    CASE("free-library") {
        spawn_until_parked(sleep_in_driver);
        *farewell = destroy;
        OK(dlclose(library));
        CHECK(tool.epilogues == 1);
    }
    CASE("free-layer") {
        pthread_t caller = spawn_until_parked(park_in_driver);
        OK(dlclose(layer));
        unpark(), join(caller);
        CHECK(tool.epilogues == 1 && traced_by() == 1);
    }
    CASE("terminate") {
        HANDLE thread = pthread_gethandle(spawn_until_parked(park_in_driver));
        CHECK(TerminateThread(thread, 0) && !WaitForSingleObject(thread, INFINITE));
        destroy();
    }
    /* No epilogue runs once the tracer is gone, on whichever thread the fiber goes on. */
    CASE("fibers") for (int moves = 0; moves < 2; moves++) {
        fiber = CreateFiber(0, query_and_yield, NULL);
        resume();
        CHECK(traced_by() == 1);
        query(nested);
        destroy();
        long before = READ(tool.epilogues);
        if (moves) join(spawn(resume)); else resume();
        CHECK(READ(tool.epilogues) == before);
        attach(&tool);
        DeleteFiber(fiber);
        CHECK(traced_by() == 1);
    }
    CASE("last-error") join(spawn(pass_errors));
    CASE("exceptions") {
        bool (*catches)(action) = dlsym(library, "catches");
        throw = dlsym(library, "throw");
        action *places[] = {&tool.in_prologue, &in_driver, &tool.in_epilogue};
        for (size_t at = 0; at < COUNT(places); at++) {
            *places[at] = throw;
            CHECK(catches(query_with_action));
            *places[at] = NULL;
            /* Another thread's destroy would wait for a call that was not cleaned up. */
            join(spawn(destroy));
            attach(&tool);
            CHECK(traced_by() == 1);
        }
    }
    if (strncmp(argv[1], "exit", 4)) done();
}
