/* Null arguments, and destroyed or made-up handles, give an error code. */
#include "rig.h"

ze_result_t zelLoaderGetVersion(zel_component_version_t *);
ze_result_t zelTracerDriverExtensionRegisterCallback(zel_tracer_handle_t, void *, const char *, int, void *);

static const char *setters[] = {
#define FUNCTION(name, getter, table_t, slot, setter, ...) #setter,
#include "functions.h"
};

static void refuse_changes(zel_tracer_handle_t tracer, ze_result_t error) {
    ze_callbacks_t callbacks = {0};
    CHECK(tracers.pfnSetPrologues(tracer, &callbacks) == error);
    CHECK(tracers.pfnSetEpilogues(tracer, &callbacks) == error);
    CHECK(EXPORT(zelTracerResetAllCallbacks)(tracer) == error);
    CHECK(EXPORT(zelTracerDriverExtensionRegisterCallback)(tracer, &events, "name", 0, prologue) == error);
    for (size_t at = 0; at < COUNT(setters); at++) {
        ze_result_t (*set)(zel_tracer_handle_t, zel_tracer_reg_t, void *) = find_export(setters[at]);
        CHECK(set(tracer, ZEL_REGISTER_PROLOGUE, prologue) == error);
    }
}

int main(void) {
    start();
    struct tool gone = {0}, tool = {0};
    attach(&gone);
    detach(&gone);
    attach(&tool);

    void *bad[] = {NULL, gone.handle, (void *)1, (void *)-1, &tool, (char *)tool.handle + 1};
    for (size_t at = 0; at < COUNT(bad); at++) {
        refuse_changes(bad[at], ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
        CHECK(tracers.pfnSetEnabled(bad[at], true) == ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
        CHECK(tracers.pfnDestroy(bad[at]) == ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
    }

    refuse_changes(tool.handle, ZE_RESULT_ERROR_INVALID_ARGUMENT);
    CHECK(tracers.pfnDestroy(tool.handle) == ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
    disable(&tool);

    const ze_result_t null_pointer = ZE_RESULT_ERROR_INVALID_NULL_POINTER;
    zel_tracer_desc_t desc = {0};
    zel_tracer_handle_t unused;
    CHECK(tracers.pfnCreate(NULL, &unused) == null_pointer);
    CHECK(tracers.pfnCreate(&desc, NULL) == null_pointer);
    CHECK(tracers.pfnSetPrologues(tool.handle, NULL) == null_pointer);
    CHECK(tracers.pfnSetEpilogues(tool.handle, NULL) == null_pointer);
    CHECK(EXPORT(zelLoaderGetVersion)(NULL) == null_pointer);
    CHECK(EXPORT(zelGetTracerApiProcAddrTable)(ZE_API_VERSION_CURRENT, NULL) == null_pointer);
    CHECK(EXPORT(zelTracerEventQueryStatusRegisterCallback)(tool.handle, 2, NULL) ==
          ZE_RESULT_ERROR_INVALID_ARGUMENT);

    enable(&tool);
    CHECK(traced_by() == 1);
    disable(&tool);
    OK(EXPORT(zelTracerResetAllCallbacks)(tool.handle));
    enable(&tool);
    CHECK(traced_by() == 0);
    detach(&tool);
}
