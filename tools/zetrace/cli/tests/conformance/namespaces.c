/* Calls that do not pass through the loader's tracing tables. */
#include <level_zero/zes_api.h>
#include <level_zero/zet_api.h>

int main(void) {
    uint32_t one = 1, groups = 0;
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    zes_device_state_t state = {.stype = ZES_STRUCTURE_TYPE_DEVICE_STATE};
    ze_result_t (*status)(ze_device_handle_t);
    if (zeInit(0) || zeDriverGet(&one, &driver) || zeDeviceGet(driver, &one, &device))
        return 1;
    zetMetricGroupGet(device, &groups, NULL);
    zesDeviceGetState(device, &state);
    return zeDriverGetExtensionFunctionAddress(driver, "zeDeviceGetStatus", (void **)&status) || status(device);
}
