/* Calls every function through the layer. Each argument is a pattern of bytes:
 * one as it is sent, and another after the prologue has rewritten it. */
#include "layer.h"
#include <string.h>
#ifndef _WIN32
#include <sys/wait.h>
#endif

enum { NOT_IN_TABLE = -1, ORIGINAL = 1, REWRITTEN = 101, RESULT = 201 };

static char steps[8];
static int expected_by_driver, user_data, instance_data;

static void *pattern(void *value, size_t size, int seed) {
    for (size_t at = 0; at < size; at++) ((unsigned char *)value)[at] = seed + 17 * at;
    return value;
}

static bool is_pattern(const void *value, size_t size, int seed) {
    return !memcmp(value, pattern((char[256]){0}, size, seed), size);
}

#define PATTERN(type, seed) (*(type *)pattern((uint64_t[32]){0}, sizeof(type), seed))
#define SENT(at, type) PATTERN(type, ORIGINAL + at)

/* The drivers. */
#define EACH(at, type) CHECK(is_pattern(&a##at, sizeof(type), expected_by_driver + at));
#define FUNCTION(name, getter, table_t, slot, setter, offset, result_t, params, arguments, each) \
    static result_t name##_driver params {                                                       \
        strcat(steps, "D");                                                                      \
        each return PATTERN(result_t, RESULT);                                                   \
    }
#include "functions.h"
#undef EACH
#undef FUNCTION

/* The prologues. */
#define EACH(at, type)                                     \
    CHECK(is_pattern(p[at], sizeof(type), ORIGINAL + at)); \
    pattern(p[at], sizeof(type), REWRITTEN + at);
#define FUNCTION(name, getter, table_t, slot, setter, offset, result_t, params, arguments, each) \
    static void name##_prologue(void **p, result_t result, void *user, void **instance) {        \
        strcat(steps, "P");                                                                      \
        CHECK(!result && user == &user_data && !*instance);                                      \
        *instance = &instance_data;                                                              \
        each                                                                                     \
    }
#include "functions.h"
#undef EACH
#undef FUNCTION

/* The epilogues. */
#define EACH(at, type) CHECK(is_pattern(p[at], sizeof(type), REWRITTEN + at));
#define FUNCTION(name, getter, table_t, slot, setter, offset, result_t, params, arguments, each) \
    static void name##_epilogue(void **p, result_t result, void *user, void **instance) {        \
        strcat(steps, "E");                                                                      \
        CHECK(result == PATTERN(result_t, RESULT));                                              \
        CHECK(user == &user_data && *instance == &instance_data);                                \
        each                                                                                     \
    }
#include "functions.h"
#undef FUNCTION

/* The callers. One puts `driver` under the layer and gives the wrapper, and the other makes one call. */
#define FUNCTION(name, getter, table_t, slot, setter, offset, result_t, params, arguments, each) \
    static void *name##_wrap(void *driver) {                                                     \
        table_t table = {.slot = driver};                                                        \
        OK(EXPORT(getter)(ZE_API_VERSION_CURRENT, &table));                                      \
        CHECK(table.slot != driver);                                                             \
        return table.slot;                                                                       \
    }                                                                                            \
    static uint64_t name##_call(void *wrapper) { return (uint64_t)(table_t){.slot = wrapper}.slot arguments; }
#include "functions.h"
#undef FUNCTION

static const struct function {
    const char *name, *setter, *result_type;
    int table_offset;
    size_t result_size;
    void *driver, *prologue, *epilogue;
    void *(*wrap)(void *driver);
    uint64_t (*call)(void *wrapper);
} functions[] = {
#define FUNCTION(name, getter, table_t, slot, setter, offset, result_t, params, arguments, each) \
    {#name, #setter, #result_t, offset, sizeof(result_t),                                        \
     name##_driver, name##_prologue, name##_epilogue, name##_wrap, name##_call},
#include "functions.h"
#undef FUNCTION
};

static void expect(const struct function *f, const char *expected_steps) {
    steps[0] = 0;
    expected_by_driver = expected_steps[0] == 'P' ? REWRITTEN : ORIGINAL;
    uint64_t result = f->call(f->wrap(f->driver));
    CHECK(is_pattern(&result, f->result_size, RESULT));
    CHECK(!strcmp(steps, expected_steps));
}

#ifndef _WIN32
static uint64_t failure_value(const struct function *f) {
    if (!strcmp(f->result_type, "ze_result_t")) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    return !strcmp(f->result_type, "uint32_t") ? UINT32_MAX : 0;
}
#endif

static void expect_traced(const struct function *f, zel_tracer_handle_t tracer) {
    OK(tracers.pfnSetEnabled(tracer, true));
    expect(f, "PDE");
    OK(tracers.pfnSetEnabled(tracer, false));
}

static void other_driver(void) { strcat(steps, "O"); }

static void with_driver(const struct function *f) {
    expect(f, "D");

    zel_tracer_handle_t tracer = create_tracer(&user_data);
    ze_result_t (*set)(zel_tracer_handle_t, zel_tracer_reg_t, void *) = find_export(f->setter);
    OK(set(tracer, ZEL_REGISTER_PROLOGUE, f->prologue));
    OK(set(tracer, ZEL_REGISTER_EPILOGUE, f->epilogue));
    expect_traced(f, tracer);

    /* A second table's calls reach its own function and are traced too, and the first table's stay as they were. */
    OK(set(tracer, ZEL_REGISTER_EPILOGUE, NULL));
    OK(tracers.pfnSetEnabled(tracer, true));
    void *first = f->wrap(f->driver), *second = f->wrap(other_driver);
    steps[0] = 0;
    f->call(second);
    f->call(first);
    CHECK(!strcmp(steps, "POPD"));
    OK(tracers.pfnSetEnabled(tracer, false));

    OK(set(tracer, ZEL_REGISTER_PROLOGUE, NULL));
    OK(tracers.pfnSetEnabled(tracer, true));
    expect(f, "D");
    OK(tracers.pfnSetEnabled(tracer, false));

    if (f->table_offset != NOT_IN_TABLE) {
        ze_callbacks_t prologues = {0}, epilogues = {0};
        memcpy((char *)&prologues + f->table_offset, &f->prologue, sizeof(void *));
        memcpy((char *)&epilogues + f->table_offset, &f->epilogue, sizeof(void *));
        OK(tracers.pfnSetPrologues(tracer, &prologues));
        OK(tracers.pfnSetEpilogues(tracer, &epilogues));
        expect_traced(f, tracer);
    }
    OK(tracers.pfnDestroy(tracer));
}

#ifdef _WIN32
/* There is no `fork`. So the first table that the layer sees of each kind has all the drivers, and none is ever missing. */
#define FUNCTION(name, getter, table_t, slot, ...) static table_t first_##getter;
#include "functions.h"
#undef FUNCTION

static void check(const struct function *f) {
    if (f == functions) {
#define FUNCTION(name, getter, table_t, slot, ...) first_##getter.slot = name##_driver;
#include "functions.h"
#undef FUNCTION
#define FUNCTION(name, getter, ...) OK(EXPORT(getter)(ZE_API_VERSION_CURRENT, &first_##getter));
#include "functions.h"
    }
    with_driver(f);
}
#else
static void without_driver(const struct function *f) {
    CHECK(f->call(f->wrap(NULL)) == failure_value(f));
    zel_tracer_handle_t tracer = create_tracer(&user_data);
    ze_result_t (*set)(zel_tracer_handle_t, zel_tracer_reg_t, void *) = find_export(f->setter);
    OK(set(tracer, ZEL_REGISTER_PROLOGUE, f->prologue));
    OK(tracers.pfnSetEnabled(tracer, true));
    CHECK(f->call(f->wrap(NULL)) == failure_value(f));
}

/* So that its table is the first that the layer sees. */
static void in_child(void (*check)(const struct function *), const struct function *f) {
    int status;
    if (!fork()) check(f), _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
}

static void check(const struct function *f) {
    in_child(with_driver, f);
    in_child(without_driver, f);
}
#endif

int main(void) {
    open_layer();
    int through_table = 0;
    for (const struct function *f = functions; f < functions + COUNT(functions); f++) {
        fprintf(stderr, "%s ", f->name);
        check(f);
        through_table += f->table_offset != NOT_IN_TABLE;
    }
    printf("%zu functions, %d through ze_callbacks_t\n", COUNT(functions), through_table);
}
