/* A driver of one function, written in C and linked with libze_tracing_embed.a.
 * `main` stands in for its loader and for a tool. */
#include "session.h"
#include <level_zero/ze_ddi.h>
#include <level_zero/zet_ddi.h>

ze_result_t zeWrapFenceProcAddrTable(ze_api_version_t, ze_fence_dditable_t *);
ze_result_t zetWrapTracerExpProcAddrTable(ze_api_version_t, zet_tracer_exp_dditable_t *);
ze_result_t zeFenceQueryStatus_Tracing(ze_fence_handle_t);

static ze_result_t query_status(ze_fence_handle_t fence) {
    puts("driver");
    return ZE_RESULT_NOT_READY;
}

ze_result_t zeGetFenceProcAddrTable(ze_api_version_t version, ze_fence_dditable_t *table) {
    table->pfnQueryStatus = query_status;
    return zeWrapFenceProcAddrTable(version, table);
}

ze_result_t zetGetTracerExpProcAddrTable(ze_api_version_t version, zet_tracer_exp_dditable_t *table) {
    return zetWrapTracerExpProcAddrTable(version, table);
}

LOGGERS(FenceQueryStatus)

int main(void) {
    ze_fence_dditable_t fences = {.pfnCreate = (void *)8};
    zet_tracer_exp_dditable_t tracers = {0};
    OK(zeGetFenceProcAddrTable(ZE_API_VERSION_CURRENT, &fences));
    OK(zetGetTracerExpProcAddrTable(ZE_API_VERSION_CURRENT, &tracers));
    if (!tracers.pfnCreate) {
        CHECK(fences.pfnQueryStatus == query_status);
        puts("switched off");
        return 0;
    }

    zet_core_callbacks_t prologues = {0}, epilogues = {0};
    IN_TABLES(Fence, QueryStatus);
    zet_tracer_exp_desc_t desc = {ZET_STRUCTURE_TYPE_TRACER_EXP_DESC, NULL, "tool"};
    zet_tracer_exp_handle_t tracer;
    OK(tracers.pfnCreate((zet_context_handle_t)&fences, &desc, &tracer));
    /* A loader finds a driver's tables at the start of any of its handles. */
    CHECK(((void **)tracer)[0] == ((void **)&fences)[0] && ((void **)tracer)[3] == ((void **)&fences)[3]);
    OK(tracers.pfnSetPrologues(tracer, &prologues));
    OK(tracers.pfnSetEpilogues(tracer, &epilogues));
    OK(tracers.pfnSetEnabled(tracer, true));
    CHECK(fences.pfnQueryStatus(NULL) == ZE_RESULT_NOT_READY);
    CHECK(zeFenceQueryStatus_Tracing(NULL) == ZE_RESULT_NOT_READY);
    OK(tracers.pfnSetEnabled(tracer, false));
    OK(tracers.pfnDestroy(tracer));
}
