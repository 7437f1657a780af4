/* A small Level Zero program for `zetrace run --sim`. It makes two mistakes for the trace to show.
 *
 *   cc examples/zetrace/saxpy.c -lze_loader -o saxpy
 */
#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                           \
    do {                                                      \
        ze_result_t result = (call);                          \
        if (result != ZE_RESULT_SUCCESS) {                    \
            fprintf(stderr, "%s: %#x\n", #call, result);      \
            exit(1);                                          \
        }                                                     \
    } while (0)

enum { COUNT = 4096, GROUP = 64 };

int main(void) {
    uint32_t one = 1;
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    ze_context_handle_t context;
    ze_context_desc_t context_desc = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    CHECK(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    CHECK(zeDriverGet(&one, &driver));
    CHECK(zeDeviceGet(driver, &one, &device));
    CHECK(zeContextCreate(driver, &context_desc, &context));

    /* The simulated driver takes any bytes for a module, and only pretends to run its kernels. */
    static const uint8_t code[] = {0x03, 0x02, 0x23, 0x07};
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;
    ze_module_desc_t module_desc = {
        .stype = ZE_STRUCTURE_TYPE_MODULE_DESC, .inputSize = sizeof code, .pInputModule = code, .pBuildFlags = "-O2"};
    ze_kernel_desc_t kernel_desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "_Z5saxpyPf"};
    CHECK(zeModuleCreate(context, device, &module_desc, &module, NULL));
    CHECK(zeKernelCreate(module, &kernel_desc, &kernel));

    static float numbers[COUNT];
    void *buffer;
    ze_device_mem_alloc_desc_t memory_desc = {
        .stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, .flags = ZE_DEVICE_MEM_ALLOC_FLAG_BIAS_CACHED};
    /* The first mistake: a size of zero. */
    if (zeMemAllocDevice(context, &memory_desc, 0, 64, device, &buffer) != ZE_RESULT_SUCCESS)
        CHECK(zeMemAllocDevice(context, &memory_desc, sizeof numbers, 64, device, &buffer));

    ze_command_list_handle_t list;
    ze_command_queue_desc_t queue_desc = {
        .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
    ze_group_count_t groups = {COUNT / GROUP, 1, 1};
    CHECK(zeCommandListCreateImmediate(context, device, &queue_desc, &list));
    CHECK(zeKernelSetGroupSize(kernel, GROUP, 1, 1));
    CHECK(zeKernelSetArgumentValue(kernel, 0, sizeof buffer, &buffer));
    CHECK(zeCommandListAppendMemoryCopy(list, buffer, numbers, sizeof numbers, NULL, 0, NULL));
    CHECK(zeCommandListAppendLaunchKernel(list, kernel, &groups, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryCopy(list, numbers, buffer, sizeof numbers, NULL, 0, NULL));

    /* The second mistake: the buffer is never freed. */
    CHECK(zeCommandListDestroy(list));
    CHECK(zeKernelDestroy(kernel));
    CHECK(zeModuleDestroy(module));
    CHECK(zeContextDestroy(context));
    puts("done");
    return 0;
}
