// For the layer that `layergen import` drafts from sqlite3.h: prints each statement, and refuses to drop a table.
#include <sqlite3.h>

#include <libsqlite3_tracing.h>
#include <stdio.h>
#include <string.h>

static void before(sqlite3_prepare_v2_params_t* params, int result, void* user, void** instance) {
    if (!strncmp(*params->pzSql, "drop", 4)) {
        int refusal = SQLITE_AUTH;
        **params->pppStmt = NULL;
        libsqlite3TracerAnswerCall(&refusal, sizeof refusal);
    }
}

static void after(sqlite3_prepare_v2_params_t* params, int result, void* user, void** instance) {
    fprintf(stderr, "%s = %d\n", *params->pzSql, result);
}

__attribute__((constructor)) static void start(void) {
    libsqlite3_tracer_desc_t desc = {NULL};
    libsqlite3_tracer_handle_t tracer;
    libsqlite3TracerCreate(&desc, &tracer);
    libsqlite3Tracer_sqlite3_prepare_v2_RegisterCallback(tracer, LIBSQLITE3_REGISTER_PROLOGUE, before);
    libsqlite3Tracer_sqlite3_prepare_v2_RegisterCallback(tracer, LIBSQLITE3_REGISTER_EPILOGUE, after);
    libsqlite3TracerSetEnabled(tracer, true);
}
