// For the layer of docs/your-own-api.md: a library passes its table to the layer, and a tracer sees the calls.
#include <stdint.h>
#include <stdio.h>

typedef struct kettle_s* kettle;
struct kettle_ops {
    int (*boil)(kettle handle, uint32_t degrees);
    void* unused;
    double (*temperature)(kettle handle);
};

#include <kt_tracing.h>

static int boil(kettle handle, uint32_t degrees) { return degrees > 100; }

static void after(kettle_boil_params_t* params, int result, void* user, void** instance) {
    printf("boil(%u) = %d\n", *params->pdegrees, result);
}

int main(void) {
    struct kettle_ops ops = {boil, NULL, NULL};
    ktTracerFill_kettle_ops(&ops);

    kt_tracer_desc_t desc = {NULL};
    kt_tracer_handle_t tracer;
    ktTracerCreate(&desc, &tracer);
    ktTracer_kettleBoil_RegisterCallback(tracer, KT_REGISTER_EPILOGUE, after);
    ktTracerSetEnabled(tracer, true);
    ops.boil(NULL, 120);
    ktTracerSetEnabled(tracer, false);
    return ktTracerDestroy(tracer);
}
