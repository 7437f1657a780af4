// Prints the nanoseconds of a cheap call: the best of many short rounds.
// With SYCL defined the call is a pointer query, which makes one call to Unified Runtime. Otherwise it is direct.
#include <cassert>
#include <cstdio>
#include <ctime>

static double now() {
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

template <class Call> static void measure(Call call) {
    const int rounds = 100, calls = 20000;
    double best = 1e9;
    for (int round = 0; round < rounds; round++) {
        double start = now();
        for (int i = 0; i < calls; i++) call();
        double each = (now() - start) / calls;
        if (each < best) best = each;
    }
    printf("%f\n", best);
}

#ifdef SYCL
#include <sycl/sycl.hpp>

int main() {
    sycl::queue queue;
    sycl::context context = queue.get_context();
    void* memory = sycl::malloc_device(64, queue);
    assert(sycl::get_pointer_type(memory, context) == sycl::usm::alloc::device);
    measure([&] { sycl::get_pointer_type(memory, context); });
}
#else
#include <unified-runtime/ur_api.h>

int main() {
    ur_adapter_handle_t adapter = nullptr;
    ur_platform_handle_t platform = nullptr;
    ur_api_version_t version;
    assert(!urLoaderInit(0, nullptr) && !urAdapterGet(1, &adapter, nullptr));
    assert(!urPlatformGet(adapter, 1, &platform, nullptr) && !urPlatformGetApiVersion(platform, &version));
    measure([&] { urPlatformGetApiVersion(platform, &version); });
}
#endif
