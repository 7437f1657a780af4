// shapes CASE: makes calls of one shape on the simulated driver, and prints the thread's nanoseconds for each.
#include <level_zero/ze_api.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char* shape;
static ze_event_handle_t event;
static ze_kernel_handle_t kernel;
static uint64_t in_data[8];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

// With `main` and the C library's, the stack has twenty frames.
__attribute__((noinline)) static int wait_from(int depth) {
    volatile int result = depth ? wait_from(depth - 1) : zeEventHostSynchronize(event, 1);
    return result;
}

static void* measure(void* unused) {
    uint64_t on_stack[8], *values = !strcmp(shape, "stack") ? on_stack : !strcmp(shape, "static") ? in_data : malloc(64);
    int is_deep = !strcmp(shape, "deep"), asks = !strcmp(shape, "status") || !strcmp(shape, "poll");
    long calls = is_deep ? 100000 : 1000000;
    if (strcmp(shape, "poll")) zeEventHostSignal(event);
    double began = now();
    for (long call = 0; call < calls; call++) {
        values[call % 8] = call;
        if (is_deep) wait_from(14);
        else if (asks) zeEventQueryStatus(event);
        else zeKernelSetArgumentValue(kernel, call % 8, 8, &values[call % 8]);
    }
    printf("%f\n", (now() - began) / calls);
    return NULL;
}

int main(int argc, char** argv) {
    uint32_t one = 1;
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    ze_context_handle_t context;
    ze_module_handle_t module;
    ze_event_pool_handle_t pool;
    pthread_t thread;
    shape = argv[1];
    if (zeInit(0) || zeDriverGet(&one, &driver) || zeDeviceGet(driver, &one, &device) ||
        zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context) ||
        zeModuleCreate(context, device, &(ze_module_desc_t){ZE_STRUCTURE_TYPE_MODULE_DESC, .inputSize = 4, .pInputModule = (uint8_t*)"code"}, &module, NULL) ||
        zeKernelCreate(module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "scale"}, &kernel) ||
        zeEventPoolCreate(context, &(ze_event_pool_desc_t){ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, .flags = 1, .count = 1}, 0, NULL, &pool) ||
        zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &event))
        return 1;
    if (strcmp(shape, "thread")) return measure(NULL) != NULL;
    return pthread_create(&thread, NULL, measure, NULL) || pthread_join(thread, NULL);
}
