/* An ordinary tool and the program that it traces. With an argument, it
 * switches tracing on through the loader instead of the environment. */
#include "session.h"

LOGGERS(DriverGet) LOGGERS(DeviceGet) LOGGERS(ContextCreate) LOGGERS(ContextDestroy)
LOGGERS(EventPoolCreate) LOGGERS(EventCreate) LOGGERS(EventHostSignal) LOGGERS(EventQueryStatus)
LOGGERS(CommandListCreate) LOGGERS(CommandListAppendBarrier) LOGGERS(CommandListClose)

static ze_event_handle_t signalled;

static void ask_about_another_event(ze_event_query_status_params_t *params, ze_result_t result, void *tracer,
                                    void **instance) {
    printf("a call from a callback gives %#x\n", zeEventQueryStatus(*params->phEvent));
    *params->phEvent = signalled;
}

static void switch_layer(const char *function) {
    ze_result_t (*call)(void) = dlsym(RTLD_DEFAULT, function);
    CHECK(call);
    OK(call());
}

int main(int argc, char **argv) {
    OK(zeInit(0));
    if (argc > 1) switch_layer("zelEnableTracingLayer");

    zel_tracer_handle_t table = create_tracer("table"), single = create_tracer("single");
    zel_core_callbacks_t prologues = {0}, epilogues = {0};
    IN_TABLES(Driver, Get), IN_TABLES(Device, Get), IN_TABLES(Context, Create), IN_TABLES(Context, Destroy);
    IN_TABLES(EventPool, Create), IN_TABLES(Event, Create), IN_TABLES(Event, HostSignal);
    IN_TABLES(Event, QueryStatus), IN_TABLES(CommandList, Create), IN_TABLES(CommandList, AppendBarrier);
    IN_TABLES(CommandList, Close);
    OK(zelTracerSetPrologues(table, &prologues));
    OK(zelTracerSetEpilogues(table, &epilogues));
    OK(zelTracerEventHostSignalRegisterCallback(single, ZEL_REGISTER_PROLOGUE, (void *)beforeEventHostSignal));
    OK(zelTracerEventHostSignalRegisterCallback(single, ZEL_REGISTER_EPILOGUE, (void *)afterEventHostSignal));
    OK(zelTracerSetEnabled(single, true));
    OK(zelTracerSetEnabled(table, true));
    printf("while enabled: change %#x, ", zelTracerSetPrologues(table, &prologues));
    printf("destroy %#x\n", zelTracerDestroy(table));

    open_session();
    ze_event_pool_handle_t pool = create_pool();
    signalled = create_event(pool, 0);
    ze_event_handle_t unsignalled = create_event(pool, 1);
    OK(zeEventHostSignal(signalled));
    CHECK(zeEventQueryStatus(unsignalled) == ZE_RESULT_NOT_READY);

    OK(zelTracerSetEnabled(single, false));
    OK(zelTracerEventQueryStatusRegisterCallback(single, ZEL_REGISTER_PROLOGUE, ask_about_another_event));
    OK(zelTracerSetEnabled(single, true));
    OK(zeEventHostSignal(signalled));
    OK(zeEventQueryStatus(unsignalled));

    OK(zelTracerSetEnabled(single, false));
    OK(zelTracerEventHostSignalRegisterCallback(single, ZEL_REGISTER_PROLOGUE, NULL));
    OK(zelTracerEventHostSignalRegisterCallback(single, ZEL_REGISTER_EPILOGUE, NULL));
    OK(zelTracerSetEnabled(single, true));
    OK(zeEventHostSignal(signalled));

    ze_command_list_handle_t list = create_list();
    OK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    OK(zeCommandListClose(list));
    OK(zeCommandListDestroy(list));
    if (argc > 1) {
        switch_layer("zelDisableTracingLayer");
        OK(zeEventHostSignal(signalled));
        switch_layer("zelEnableTracingLayer");
    }
    OK(zeContextDestroy(context));
    finish_tracer(table);
    finish_tracer(single);
}
