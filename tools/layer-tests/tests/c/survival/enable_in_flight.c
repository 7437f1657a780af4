/* Pairs stay whole while a tracer is disabled, changed and enabled around a call. */
#include "rig.h"

int main(void) {
    start();
    struct tool tool = {0}, late = {0};
    attach(&tool);
    pthread_t caller = spawn_until_parked(park_in_driver);

    disable(&tool);
    enable(&tool);
    CHECK(traced_by() == 1);
    disable(&tool);
    OK(EXPORT(zelTracerResetAllCallbacks)(tool.handle));
    enable(&tool);
    attach(&late);
    CHECK(tool.prologues == 2 && tool.epilogues == 1);

    unpark();
    join(caller);
    CHECK(tool.epilogues == 2 && late.prologues == 0 && late.epilogues == 0);
    detach(&tool);
    detach(&late);
}
