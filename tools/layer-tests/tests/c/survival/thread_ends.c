/* Threads end inside the driver, inside a callback, and after the layer was closed. */
#include "rig.h"

static void leave(void) { pthread_exit(NULL); }
static void leave_in_driver(void) { query(leave); }

static void call_around_parking(void) {
    CHECK(traced_by() == 1);
    park();
    CHECK(traced_by() == 1);
}

int main(void) {
    start();
    /* One tracer and several take different paths. */
    for (size_t count = 1; count <= 2; count++) {
        struct tool tools[2] = {0};
        for (size_t at = 0; at < count; at++) attach(&tools[at]);
        join(spawn(leave_in_driver));

        pthread_t cancelled = spawn_until_parked(park_in_driver);
        OK(pthread_cancel(cancelled));
        join(cancelled);

        tools[0].in_prologue = leave;
        join(spawn(query_once));
        CHECK(tools[0].prologues == 3 && tools[0].epilogues == 0);
        for (size_t at = 0; at < count; at++) finish_tracer(tools[at].handle);
    }

    struct tool tool = {0};
    attach(&tool);
    pthread_t survivor = spawn_until_parked(call_around_parking);
    OK(dlclose(layer));
    unpark();
    join(survivor);
    detach(&tool);
}
