/* Calls a function of the made-up release, which no loader has yet. */
#include <level_zero/ze_api.h>

int main(void) {
    uint32_t count = 1;
    ze_driver_handle_t driver;
    ze_result_t (*append)(void *, void *, void *);
    if (zeInit(0) || zeDriverGet(&count, &driver)) return 1;
    if (zeDriverGetExtensionFunctionAddress(driver, "zeCommandListAppendChime", (void **)&append)) return 2;
    append(NULL, NULL, NULL);
}
