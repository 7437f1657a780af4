/* Calls each function through a layer. A prologue changes an argument, and an epilogue checks the result. */
#include "../../check.h"
#include "shapes.h"
#include <sh_tracing.h>

static int checks, user_data;

static void forget(float scale, int count) { checks += scale == 2.5f && count == 7; }
static double mix(float a, int b, double c, long d, float e, double f) { return a + 10 * b + 100 * c + 1000 * d + 1e4 * e + 1e5 * f; }
static pair swap(pair both) { return (pair){both.y, both.x}; }
static colour dim(colour own, tally by) { return (colour){own.red + by.count, own.green, own.blue + by.rest}; }
static box grow(float by, box own) { return (box){{own.sides[0] * by, own.sides[1], own.sides[2]}}; }

#define BEFORE(change) CHECK(user == &user_data && !*instance); *instance = params, change
#define AFTER(holds) checks += user == &user_data && *instance == params && (holds)
static void before_forget(shape_forget_params_t *params, void *user, void **instance) { BEFORE(*params->pscale += 1); }
static void after_forget(shape_forget_params_t *params, void *user, void **instance) { AFTER(*params->pcount == 7); }
static void before_mix(shape_mix_params_t *params, double result, void *user, void **instance) { BEFORE(*params->pe += 1); }
static void after_mix(shape_mix_params_t *params, double result, void *user, void **instance) { AFTER(result == 646321); }
static void before_swap(shape_swap_params_t *params, pair result, void *user, void **instance) { BEFORE(params->pboth->x += 1); }
static void after_swap(shape_swap_params_t *params, pair result, void *user, void **instance) { AFTER(result.x == 5 && result.y == 2); }
static void before_dim(shape_dim_params_t *params, colour result, void *user, void **instance) { BEFORE(params->pby->rest += 1); }
static void after_dim(shape_dim_params_t *params, colour result, void *user, void **instance) { AFTER(result.red == 9 && result.blue == 35); }
static void before_grow(shape_grow_params_t *params, box result, void *user, void **instance) { BEFORE(params->pown->sides[2] += 1); }
static void after_grow(shape_grow_params_t *params, box result, void *user, void **instance) { AFTER(result.sides[0] == 2 && result.sides[2] == 4); }

#define TRACE(Name, name)                                                                         \
    OK(shTracer_shape##Name##_RegisterCallback(tracer, SH_REGISTER_PROLOGUE, before_##name) ||    \
       shTracer_shape##Name##_RegisterCallback(tracer, SH_REGISTER_EPILOGUE, after_##name))

int main(void) {
    shape_table table = {forget, mix, swap, dim, grow};
    sh_tracer_handle_t tracer;
    OK(shTracerFill_shape_table(&table) || shTracerCreate(&(sh_tracer_desc_t){&user_data}, &tracer));
    TRACE(Forget, forget); TRACE(Mix, mix); TRACE(Swap, swap); TRACE(Dim, dim); TRACE(Grow, grow);
    OK(shTracerSetEnabled(tracer, true));
    /* A thread's first call takes another way through the layer than the later ones. */
    for (int round = 0; round < 2; round++) {
        CHECK(table.mix(1, 2, 3, -4, 4, 6) == 646321);
        table.forget(1.5f, 7);
        CHECK(table.swap((pair){1, 5}).y == 2);
        CHECK(table.dim((colour){10, 20, 30}, (tally){-1, 4}).blue == 35);
        CHECK(table.grow(2, (box){{1, 2, 3}}).sides[2] == 4);
    }
    CHECK(checks == 12);
}
