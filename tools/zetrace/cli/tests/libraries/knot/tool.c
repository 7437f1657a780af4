// Prints each call under the name LABEL. With ANSWER, it also answers two functions.
#include "knot.h"
#include <assert.h>
#include <knot_tracing.h>
#include <stdio.h>

static void enter(const char* name, void* params, const void* result, void* user, void** instance) {
    assert(params && !result && !*instance);
    *instance = user;
}

static void leave(const char* name, void* params, const void* result, void* user, void** instance) {
    assert(result && *instance == user);
    printf("%s:%s ", (const char*)user, name);
}

static void twice(knot_twice_params_t* params, int result, void* user, void** instance) {
    int answer = 1000 + *params->px;
    enter("", params, NULL, user, instance);
    assert(knotTracerAnswerCall(NULL, 4) == KNOT_TRACER_ERROR_INVALID_NULL_POINTER);
    assert(knotTracerAnswerCall(&answer, 65) == KNOT_TRACER_ERROR_INVALID_ARGUMENT);
    assert(knotTracerAnswerCall(&answer, sizeof answer) == KNOT_TRACER_SUCCESS);
    assert(knotTracerAnswerCall(&answer, sizeof answer) == KNOT_TRACER_ERROR_HANDLE_OBJECT_IN_USE);
}

static void sum(knot_sum_params_t* params, double result, void* user, void** instance) {
    enter("", params, NULL, user, instance);
    assert(knotTracerAnswerCall(&result, sizeof result) == KNOT_TRACER_ERROR_UNSUPPORTED_FEATURE);
}

__attribute__((constructor)) static void start(void) {
    knot_tracer_desc_t desc = {LABEL};
    knot_tracer_handle_t tracer;
    setvbuf(stdout, NULL, _IONBF, 0);
    assert(knotTracerCreate(NULL, &tracer) == KNOT_TRACER_ERROR_INVALID_NULL_POINTER && !knotTracerCreate(&desc, &tracer));
    assert(knotTracerAnswerCall(&tracer, 1) == KNOT_TRACER_ERROR_INVALID_ARGUMENT);
    assert(knotTracerRegisterCallback(tracer, "knot_none", KNOT_REGISTER_PROLOGUE, NULL) == KNOT_TRACER_ERROR_UNSUPPORTED_FEATURE);
    assert(!knotTracerRegisterAllCallback(tracer, KNOT_REGISTER_PROLOGUE, enter));
    assert(!knotTracerRegisterAllCallback(tracer, KNOT_REGISTER_EPILOGUE, leave));
    assert(!knotTracer_knot_twice_RegisterCallback(tracer, KNOT_REGISTER_PROLOGUE, ANSWER ? twice : NULL));
    assert(!knotTracer_knot_sum_RegisterCallback(tracer, KNOT_REGISTER_PROLOGUE, sum));
    assert(ANSWER || !knotTracerRegisterAllCallback(tracer, KNOT_REGISTER_PROLOGUE, enter));
    assert(!knotTracerSetEnabled(tracer, true) && knotTracerDestroy(tracer) == KNOT_TRACER_ERROR_HANDLE_OBJECT_IN_USE);
    assert(knotTracerRegisterAllCallback(tracer, KNOT_REGISTER_PROLOGUE, NULL) == KNOT_TRACER_ERROR_INVALID_ARGUMENT);
}
