/* Functions looked up by name. Each driver handle is the address that its look-up returns. */
#include "survival/rig.h"

#define DRIVER(n) static ze_result_t driver##n(ze_event_handle_t event) { return n; }
DRIVER(0) DRIVER(1) DRIVER(2) DRIVER(3) DRIVER(4)

static ze_result_t look_up(ze_driver_handle_t driver, const char *name, void **address) {
    *address = driver;
    return driver ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

int main(void) {
    start();
    ze_driver_dditable_t core = {.pfnGetExtensionFunctionAddress = look_up};
    zes_driver_dditable_t sysman = {.pfnGetExtensionFunctionAddress = look_up};
    OK(EXPORT(zeGetDriverProcAddrTable)(ZE_API_VERSION_CURRENT, &core));
    OK(EXPORT(zesGetDriverProcAddrTable)(ZE_API_VERSION_CURRENT, &sysman));

    void *drivers[] = {driver0, driver1, driver2, driver3, driver4}, *found[COUNT(drivers)], *other;
    for (size_t at = 0; at < COUNT(drivers); at++) {
        OK(core.pfnGetExtensionFunctionAddress(drivers[at], "zeEventQueryStatus", &found[at]));
        OK(sysman.pfnGetExtensionFunctionAddress(drivers[at], "zeEventQueryStatus", &other));
        CHECK(other == found[at]);
        OK(core.pfnGetExtensionFunctionAddress(drivers[at], "zexUnknown", &other));
        CHECK(other == drivers[at]);
    }
    CHECK(core.pfnGetExtensionFunctionAddress(NULL, "zeEventQueryStatus", &other) && !other);

    struct tool tool = {0};
    attach(&tool);
    for (size_t at = 0; at < COUNT(drivers); at++) {
        long before = tool.epilogues;
        CHECK(((ze_pfnEventQueryStatus_t)found[at])(NULL) == at);
        printf("%ld", tool.epilogues - before);
    }
    CHECK(traced_by() == 1);
    detach(&tool);
    CHECK(((ze_pfnEventQueryStatus_t)found[1])(NULL) == 1);
}
