/* As much of a driver as Intel's loader and the tests' tools need. A handle points to a flag: whether an event is signalled. */
#include <stdlib.h>
#include <ze_ddi.h>
#include <zes_ddi.h>
#include <zet_ddi.h>

static ze_result_t nothing(void) { return ZE_RESULT_SUCCESS; }
static ze_result_t make(void **handle) { return !(*handle = calloc(1, sizeof(int))); }
static ze_result_t make_third(void *a, void *b, void **handle) { return make(handle); }
static ze_result_t make_fourth(void *a, void *b, void *c, void **handle) { return make(handle); }
static ze_result_t make_fifth(void *a, void *b, uint32_t c, void *d, void **handle) { return make(handle); }
static ze_result_t set(int *event) { return *event = 1, ZE_RESULT_SUCCESS; }
static ze_result_t query(int *event) { return *event ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY; }

static ze_result_t drivers(uint32_t *count, void **handles) {
    static int only;
    if (handles) *handles = &only;
    return *count = 1, ZE_RESULT_SUCCESS;
}

static ze_result_t devices(void *driver, uint32_t *count, void **handles) { return drivers(count, handles); }

#define SLOT(name, function) t->pfn##name = (void *)function

EXPORTED ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t version, ze_global_dditable_t *t) { return SLOT(Init, nothing), 0; }
EXPORTED ze_result_t zeGetDriverProcAddrTable(ze_api_version_t version, ze_driver_dditable_t *t) {
    return SLOT(Get, drivers), SLOT(GetProperties, nothing), 0;
}
EXPORTED ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t version, ze_device_dditable_t *t) {
    return SLOT(Get, devices), SLOT(GetProperties, nothing), 0;
}
EXPORTED ze_result_t zeGetContextProcAddrTable(ze_api_version_t version, ze_context_dditable_t *t) {
    return SLOT(Create, make_third), SLOT(Destroy, nothing), 0;
}
EXPORTED ze_result_t zeGetEventPoolProcAddrTable(ze_api_version_t version, ze_event_pool_dditable_t *t) { return SLOT(Create, make_fifth), 0; }
EXPORTED ze_result_t zeGetEventProcAddrTable(ze_api_version_t version, ze_event_dditable_t *t) {
    return SLOT(Create, make_third), SLOT(HostSignal, set), SLOT(QueryStatus, query), 0;
}
EXPORTED ze_result_t zeGetCommandListProcAddrTable(ze_api_version_t version, ze_command_list_dditable_t *t) {
    return SLOT(Create, make_fourth), SLOT(AppendBarrier, nothing), SLOT(Close, nothing), SLOT(Destroy, nothing), 0;
}
EXPORTED ze_result_t zetGetMetricGroupProcAddrTable(ze_api_version_t version, zet_metric_group_dditable_t *t) { return SLOT(Get, nothing), 0; }
EXPORTED ze_result_t zesGetDeviceProcAddrTable(ze_api_version_t version, zes_device_dditable_t *t) { 
    return SLOT(EventRegister, nothing), SLOT(Reset, nothing), 0;
}
