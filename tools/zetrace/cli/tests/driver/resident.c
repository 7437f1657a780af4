/* Stands in front of Intel's driver, which it links, and changes one answer. With no GPU, making memory
   resident fails, and SYCL's newer adapter then gives up. The loader finds all other getters in the driver. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <level_zero/ze_api.h>

static ze_result_t succeed(ze_context_handle_t context, ze_device_handle_t device, void *start, size_t size) {
  return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetContextProcAddrTable(ze_api_version_t version, ze_context_dditable_t *table) {
  __typeof__(&zeGetContextProcAddrTable) intels = dlsym(RTLD_NEXT, __func__);
  ze_result_t result = intels(version, table);
  table->pfnMakeMemoryResident = succeed;
  return result;
}
