/* A tool of the kind that predates the loader's layer: it uses the driver's own
 * tracers. With an argument, it adds one of the loader's. */
#include "session.h"
#include <level_zero/zet_api.h>

LOGGERS(EventPoolCreate) LOGGERS(EventCreate) LOGGERS(CommandListCreate) LOGGERS(CommandListClose)

int main(int argc, char **argv) {
    OK(zeInit(0));
    open_session();
    zet_core_callbacks_t prologues = {0}, epilogues = {0};
    IN_TABLES(EventPool, Create), IN_TABLES(Event, Create);
    IN_TABLES(CommandList, Create), IN_TABLES(CommandList, Close);

    zet_tracer_exp_desc_t desc = {ZET_STRUCTURE_TYPE_TRACER_EXP_DESC, NULL, "driver"};
    zet_tracer_exp_handle_t tracer;
    OK(zetTracerExpCreate(context, &desc, &tracer));
    OK(zetTracerExpSetPrologues(tracer, &prologues));
    OK(zetTracerExpSetEpilogues(tracer, &epilogues));
    OK(zetTracerExpSetEnabled(tracer, true));
    if (argc > 1) {
        zel_tracer_handle_t outer = create_tracer("loader");
        OK(zelTracerSetPrologues(outer, &prologues));
        OK(zelTracerSetEpilogues(outer, &epilogues));
        OK(zelTracerSetEnabled(outer, true));
    }

    create_event(create_pool(), 0);
    OK(zeCommandListClose(create_list()));

    CHECK(zetTracerExpDestroy(tracer) == ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE);
    OK(zetTracerExpSetEnabled(tracer, false));
    OK(zetTracerExpDestroy(tracer));
}
