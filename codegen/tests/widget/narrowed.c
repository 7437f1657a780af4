// Drives a layer that traces the fence functions but zeFenceReset, and an extension from extra YAML.
#include <assert.h>
#include <dlfcn.h>
#include <stdint.h>

#define FILL(name, table) ((uint32_t(*)(uint32_t, void*))dlsym(layer, name))(VERSION, table)
#define REGISTER(name) ((uint32_t(*)(void*, uint32_t, void*))dlsym(layer, name))(tracer, 0, raise_pitch)
enum { VERSION = 0x10004, UNSUPPORTED_FEATURE = 0x78000003, LOOK_UP = 5 };

static uint32_t hum(void* device, int pitch) { return device ? 0 : pitch; }
static uint32_t look_up(void* driver, const char* name, void** address) { *address = hum; return driver || !name; }
typedef struct { void** device; int* pitch; } hum_params;
static void raise_pitch(hum_params* params) { ++*params->pitch; }

int main(int count, char** arguments) {
    void* layer = dlopen(arguments[count - 1], RTLD_NOW);
    void *fence[5] = {hum, hum, hum, hum, hum}, *sysman[64] = {hum}, *driver[6] = {[LOOK_UP] = look_up}, *tracers[5];
    assert(layer && !FILL("zeGetFenceProcAddrTable", fence) && fence[3] != hum && fence[4] == hum);
    assert(!FILL("zesGetDeviceProcAddrTable", sysman) && sysman[0] == hum);
    assert(!FILL("zeGetDriverProcAddrTable", driver) && !FILL("zelGetTracerApiProcAddrTable", tracers));

    void *desc[3] = {0}, *tracer;
    uint32_t (*traced_hum)(void*, int);
    assert(!((uint32_t(*)(void*, void**))tracers[0])(desc, &tracer));
    assert(REGISTER("zelTracerFenceResetRegisterCallback") == UNSUPPORTED_FEATURE);
    assert(!REGISTER("zelTracerZexDeviceHumRegisterCallback"));
    assert(!((uint32_t(*)(void*, uint8_t))tracers[4])(tracer, 1));
    assert(!((uint32_t(*)(void*, const char*, void*))driver[LOOK_UP])(0, "zexDeviceHum", &traced_hum));
    assert(traced_hum(0, 440) == 441);
}
