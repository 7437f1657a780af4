/* Destroy waits for the tracer's own calls only, and holds up nobody else. */
#include "rig.h"

static struct tool busy;
static long destroyed;

static void synchronize(void) { events.pfnHostSynchronize((ze_event_handle_t)park, UINT64_MAX); }

static void destroy_busy(void) {
    OK(tracers.pfnDestroy(busy.handle));
    CHECK(READ(busy.epilogues) == 1);
    INCREMENT(destroyed);
}

static void whole_life_of_another_tracer(void) {
    struct tool tool = {0};
    attach(&tool);
    CHECK(traced_by() == 1);
    detach(&tool);
}

int main(void) {
    start();
    struct tool bystander = {0};
    attach(&bystander);
    pthread_t unrelated = spawn_until_parked(synchronize);
    detach(&bystander);
    unpark();
    join(unrelated);

    attach(&busy);
    pthread_t caller = spawn_until_parked(park_in_driver);
    disable(&busy);
    pthread_t destroyer = spawn(destroy_busy);
    /* The handle stops being valid when the destroy begins to wait. */
    while (tracers.pfnSetEnabled(busy.handle, false) == ZE_RESULT_SUCCESS) sched_yield();
    for (int round = 0; round < 100; round++) whole_life_of_another_tracer();
    CHECK(!READ(destroyed));
    unpark();
    join(caller);
    join(destroyer);
}
