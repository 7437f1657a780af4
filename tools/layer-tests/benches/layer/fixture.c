/* The benchmark's caller, driver and tool. They are a shared library as in a
 * real program, since a jump between it and an executable costs extra. */
#include <stdint.h>

typedef uint32_t launch_t(void *list, void *kernel, void *groups, void *signal, uint32_t count, void *waits);
typedef void callback_t(void *params, uint32_t result, void *user_data, void **instance_data);

void make_calls(launch_t *launch, uint32_t calls) {
    while (calls--) launch(0, 0, 0, 0, 0, 0);
}

uint32_t driver(void *list, void *kernel, void *groups, void *signal, uint32_t count, void *waits) {
    return 0;
}

/* It writes memory, as a real one does. An empty one would hide what a fence in the layer costs. */
void callback(void *params, uint32_t result, void *user_data, void **instance_data) {
    static __thread __attribute__((tls_model("initial-exec"))) volatile uint64_t count;
    count++;
    *instance_data = params;
}

static volatile struct {
    callback_t *prologue, *epilogue;
    launch_t *next;
    void *user_data;
} only = {callback, callback, driver};

/* The floor: the two callbacks around the driver, with no guard and no registry. */
uint32_t bare_layer(void *list, void *kernel, void *groups, void *signal, uint32_t count, void *waits) {
    void *params[] = {&list, &kernel, &groups, &signal, &count, &waits}, *instance_data = 0;
    only.prologue(params, 0, only.user_data, &instance_data);
    uint32_t result = only.next(list, kernel, groups, signal, count, waits);
    only.epilogue(params, result, only.user_data, &instance_data);
    return result;
}
