/* A table can be filled again, also after the layer was closed and opened. */
#include "rig.h"

static int calls;
static void count(void) { calls++; }
static ze_result_t other_driver(ze_event_handle_t event) { return ZE_RESULT_ERROR_DEVICE_LOST; }

int main(void) {
    struct tool tool = {0};
    for (int round = 1; round <= 3; round++) {
        start();
        attach(&tool);
        for (int again = 0; again < 12; again++)
            OK(EXPORT(zeGetEventProcAddrTable)(ZE_API_VERSION_CURRENT, &events));
        query(count);
        CHECK(calls == round && tool.prologues == round);

        ze_event_dditable_t fresh = {.pfnQueryStatus = other_driver};
        OK(EXPORT(zeGetEventProcAddrTable)(ZE_API_VERSION_CURRENT, &fresh));
        disable(&tool);
        CHECK(fresh.pfnQueryStatus(NULL) == ZE_RESULT_ERROR_DEVICE_LOST);
        detach(&tool);
        OK(dlclose(layer));
    }
}
