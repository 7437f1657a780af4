/* A tracer is disabled, enabled and destroyed from inside a call. */
#include "rig.h"

static struct tool tool, idle;

static void toggle(void) {
    disable(&tool);
    enable(&tool);
}

static void try_to_destroy(void) {
    disable(&tool);
    CHECK(tracers.pfnDestroy(tool.handle) == ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
}

static void destroy_idle(void) { OK(tracers.pfnDestroy(idle.handle)); }

static void expect_one_whole_call(action in_prologue, action in_driver, action in_epilogue) {
    tool = (struct tool){.in_prologue = in_prologue, .in_epilogue = in_epilogue};
    attach(&tool);
    query(in_driver);
    CHECK(tool.prologues == 1 && tool.epilogues == 1);
}

int main(void) {
    start();
    expect_one_whole_call(toggle, toggle, toggle);
    CHECK(traced_by() == 1);
    detach(&tool);

    action places[][3] = {{try_to_destroy}, {NULL, try_to_destroy}, {NULL, NULL, try_to_destroy}};
    for (size_t at = 0; at < COUNT(places); at++) {
        expect_one_whole_call(places[at][0], places[at][1], places[at][2]);
        CHECK(traced_by() == 0);
        OK(tracers.pfnDestroy(tool.handle));
    }

    attach(&idle);
    disable(&idle);
    expect_one_whole_call(destroy_idle, NULL, NULL);
    detach(&tool);
}
