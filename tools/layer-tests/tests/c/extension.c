/* Callbacks on a driver's own extension function, with a driver that offers the hook. */
#include "survival/rig.h"
#include <string.h>

typedef void (*callback)(void *params, ze_result_t, void *user, void **instance);
ze_result_t zelTracerDriverExtensionRegisterCallback(zel_tracer_handle_t, void *, const char *, int, void *);
#define REGISTER EXPORT(zelTracerDriverExtensionRegisterCallback)

static struct driver {
    bool has_hook;
    callback prologue, epilogue;
    void *context;
} first = {true}, second = {true}, hookless;

static ze_result_t hook(struct driver *driver, const char *name, callback before, callback after, void *context) {
    if (strcmp(name, "zexSample")) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    *driver = (struct driver){true, before, after, context};
    return ZE_RESULT_SUCCESS;
}

/* The hook of the same driver, loaded again at another address. */
static ze_result_t moved_hook(struct driver *driver, const char *name, callback before, callback after, void *context) {
    return hook(driver, name, before, after, context);
}

static void *current_hook = hook;

static ze_result_t look_up(ze_driver_handle_t driver, const char *name, void **address) {
    if (!((struct driver *)driver)->has_hook || strcmp(name, "zelDriverSetLoaderCallbackForExtension"))
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    *address = current_hook;
    return ZE_RESULT_SUCCESS;
}

/* The extension function. Gives the number of epilogues that ran. */
static long sample(struct driver *driver, action inside) {
    struct driver seen = *driver;
    long before = traced_here;
    void *instance = NULL;
    if (seen.prologue) seen.prologue(NULL, ZE_RESULT_SUCCESS, seen.context, &instance);
    if (inside) inside();
    if (seen.epilogue) seen.epilogue(NULL, ZE_RESULT_NOT_READY, seen.context, &instance);
    return traced_here - before;
}

static struct tool tools[2];

static void try_to_destroy(void) {
    disable(&tools[0]);
    CHECK(tracers.pfnDestroy(tools[0].handle) == ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
}

int main(void) {
    start();
    ze_driver_dditable_t table = {.pfnGetExtensionFunctionAddress = look_up};
    OK(EXPORT(zeGetDriverProcAddrTable)(ZE_API_VERSION_CURRENT, &table));
    zel_tracer_handle_t a = tools[0].handle = create_tracer(&tools[0]);
    zel_tracer_handle_t b = tools[1].handle = create_tracer(&tools[1]);

    CHECK(REGISTER(a, NULL, "zexSample", 0, prologue) == ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
    CHECK(REGISTER(a, &first, NULL, 0, prologue) == ZE_RESULT_ERROR_INVALID_NULL_POINTER);
    CHECK(REGISTER(a, &hookless, "zexSample", 0, prologue) == ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
    CHECK(REGISTER(a, &first, "zexOther", 0, prologue) == ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);

    OK(REGISTER(a, &first, "zexSample", ZEL_REGISTER_PROLOGUE, prologue));
    CHECK(first.prologue && !first.epilogue);
    enable(&tools[0]);
    CHECK(sample(&first, NULL) == 0 && tools[0].prologues == 1);
    disable(&tools[0]);
    tools[0].prologues = 0;

    OK(REGISTER(a, &first, "zexSample", ZEL_REGISTER_EPILOGUE, epilogue));
    for (struct driver **driver = (struct driver *[]){&first, &second, NULL}; *driver; driver++) {
        OK(REGISTER(b, *driver, "zexSample", ZEL_REGISTER_PROLOGUE, prologue));
        OK(REGISTER(b, *driver, "zexSample", ZEL_REGISTER_EPILOGUE, epilogue));
    }
    CHECK(sample(&first, NULL) == 0);
    enable(&tools[0]);
    enable(&tools[1]);
    CHECK(sample(&first, NULL) == 2 && sample(&second, NULL) == 1);
    CHECK(sample(&first, try_to_destroy) == 2);

    detach(&tools[0]);
    CHECK(sample(&first, NULL) == 1);
    disable(&tools[1]);
    OK(EXPORT(zelTracerResetAllCallbacks)(b));
    CHECK(!first.prologue && !first.epilogue && !second.prologue && !second.epilogue);

    OK(REGISTER(b, &second, "zexSample", ZEL_REGISTER_EPILOGUE, epilogue));
    CHECK(!second.prologue && second.epilogue);

    /* A driver that was loaded again has forgotten its callbacks, wherever it now is. */
    for (int round = 0; round < 2; round++) {
        second = (struct driver){true};
        zel_tracer_handle_t late = create_tracer(NULL);
        OK(REGISTER(late, &second, "zexSample", ZEL_REGISTER_EPILOGUE, epilogue));
        CHECK(second.epilogue);
        OK(tracers.pfnDestroy(late));
        current_hook = moved_hook;
    }
    detach(&tools[1]);
    CHECK(!second.epilogue);
}
