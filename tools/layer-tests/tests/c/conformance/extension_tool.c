/* Two tracers on the simulated driver's extension function. */
#include "session.h"

LOGGERS(Echo)

static ze_result_t (*echo)(uint32_t value, uint32_t *out);

static void add_one(uint32_t **params, ze_result_t result, void *tracer, void **instance) { ++*params[0]; }

static void step(const char *title) {
    uint32_t out = 0;
    puts(title);
    OK(echo(7, &out));
    printf("echo %u\n", out);
}

int main(void) {
    OK(zeInit(0));
    open_session();
    OK(zeDriverGetExtensionFunctionAddress(driver, "zexSimEcho", (void **)&echo));
    ze_result_t (*set)(zel_tracer_handle_t, ze_driver_handle_t, const char *, zel_tracer_reg_t, void *) =
        dlsym(RTLD_DEFAULT, "zelTracerDriverExtensionRegisterCallback");
    CHECK(set);

    zel_tracer_handle_t first = create_tracer("first"), second = create_tracer("second");
    printf("null tracer %#x\n", set(NULL, driver, "zexSimEcho", ZEL_REGISTER_PROLOGUE, beforeEcho));
    printf("null driver %#x\n", set(first, NULL, "zexSimEcho", ZEL_REGISTER_PROLOGUE, beforeEcho));
    printf("null name %#x\n", set(first, driver, NULL, ZEL_REGISTER_PROLOGUE, beforeEcho));

    OK(set(first, driver, "zexSimEcho", ZEL_REGISTER_PROLOGUE, beforeEcho));
    step("disabled");
    OK(zelTracerSetEnabled(first, true));
    printf("while enabled %#x\n", set(first, driver, "zexSimEcho", ZEL_REGISTER_EPILOGUE, afterEcho));
    step("a prologue");

    OK(set(second, driver, "zexSimEcho", ZEL_REGISTER_PROLOGUE, beforeEcho));
    OK(set(second, driver, "zexSimEcho", ZEL_REGISTER_EPILOGUE, afterEcho));
    OK(zelTracerSetEnabled(second, true));
    step("two tracers");

    OK(zelTracerSetEnabled(first, false));
    OK(set(first, driver, "zexSimEcho", ZEL_REGISTER_PROLOGUE, add_one));
    OK(zelTracerSetEnabled(first, true));
    step("a rewrite");

    finish_tracer(first);
    step("one destroyed");
    finish_tracer(second);
    step("both destroyed");
}
