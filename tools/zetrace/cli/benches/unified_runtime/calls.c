// Prints the nanoseconds of a call that does next to nothing: the best of many short rounds.
#include <assert.h>
#include <stdio.h>
#include <time.h>
#include <unified-runtime/ur_api.h>

enum { ROUNDS = 100, CALLS = 20000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(void) {
    ur_adapter_handle_t adapter = NULL;
    ur_platform_handle_t platform = NULL;
    ur_api_version_t version;
    assert(!urLoaderInit(0, NULL) && !urAdapterGet(1, &adapter, NULL) && !urPlatformGet(adapter, 1, &platform, NULL));
    assert(!urPlatformGetApiVersion(platform, &version));
    double best = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        for (int call = 0; call < CALLS; call++) urPlatformGetApiVersion(platform, &version);
        double each = (now() - start) / CALLS;
        if (each < best) best = each;
    }
    printf("%f\n", best);
}
