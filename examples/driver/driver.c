// A driver of one function. With ZET_ENABLE_API_TRACING_EXP=1, tools can trace it through zetTracerExpCreate.
#include <ze_tracing_embed.h>

static ze_result_t init(ze_init_flags_t flags) {
    (void)flags;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t version, ze_global_dditable_t* table) {
    table->pfnInit = init;
    return zeWrapGlobalProcAddrTable(version, table);
}

ze_result_t zetGetTracerExpProcAddrTable(ze_api_version_t version, zet_tracer_exp_dditable_t* table) {
    return zetWrapTracerExpProcAddrTable(version, table);
}
