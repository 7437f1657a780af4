/* cost LAYER...: prints for each layer the nanoseconds that it adds to a call, with no tracer, with one and with four. */
#define BESIDE_INTEL
#include "../layer.h"

enum { CALLS = 20000, ROUNDS = 200 };

static ze_result_t driver(ze_event_handle_t event) { return ZE_RESULT_SUCCESS; }

static void callback(void *params, ze_result_t result, void *user, void **instance) {
    static volatile long count;
    count++, *instance = params;
}

static double best_time(volatile ze_pfnEventQueryStatus_t function) {
    LARGE_INTEGER frequency, began, ended;
    double best = 1e9;
    QueryPerformanceFrequency(&frequency);
    for (int round = 0; round < ROUNDS; round++) {
        QueryPerformanceCounter(&began);
        for (int call = 0; call < CALLS; call++) function(NULL);
        QueryPerformanceCounter(&ended);
        double time = (ended.QuadPart - began.QuadPart) * 1e9 / frequency.QuadPart / CALLS;
        if (time < best) best = time;
    }
    return best;
}

int main(int argc, char **argv) {
    for (int at = 1; at < argc; at++) {
        ze_event_dditable_t events = {.pfnQueryStatus = driver};
        ze_callbacks_t callbacks = {.Event.pfnQueryStatusCb = (void *)callback};
        CHECK((layer = dlopen(argv[at], RTLD_NOW)));
        OK(EXPORT(zelGetTracerApiProcAddrTable)(ZE_API_VERSION_CURRENT, &tracers));
        OK(EXPORT(zeGetEventProcAddrTable)(ZE_API_VERSION_CURRENT, &events));
        for (int count = 0; count <= 4; count++) {
            if (count < 2 || count == 4) printf("%f ", best_time(events.pfnQueryStatus) - best_time(driver));
            zel_tracer_handle_t tracer = create_tracer(&events);
            OK(tracers.pfnSetPrologues(tracer, &callbacks) || tracers.pfnSetEpilogues(tracer, &callbacks));
            OK(tracers.pfnSetEnabled(tracer, true));
        }
    }
}
