/* Opens the loader, traces a call and closes the loader, three times. */
#include "session.h"

#define FROM_LOADER(name) ((__typeof__(&name))dlsym(loader, #name))

LOGGERS(DriverGet)

int main(void) {
    for (int round = 0; round < 3; round++) {
        void *loader = dlopen("libze_loader.so.1", RTLD_NOW);
        CHECK(loader);
        OK(FROM_LOADER(zeInit)(0));
        zel_tracer_desc_t desc = {ZEL_STRUCTURE_TYPE_TRACER_EXP_DESC, NULL, "tool"};
        zel_tracer_handle_t tracer;
        zel_core_callbacks_t prologues = {0}, epilogues = {0};
        IN_TABLES(Driver, Get);
        OK(FROM_LOADER(zelTracerCreate)(&desc, &tracer));
        OK(FROM_LOADER(zelTracerSetPrologues)(tracer, &prologues));
        OK(FROM_LOADER(zelTracerSetEpilogues)(tracer, &epilogues));
        OK(FROM_LOADER(zelTracerSetEnabled)(tracer, true));
        uint32_t count = 0;
        OK(FROM_LOADER(zeDriverGet)(&count, NULL));
        CHECK(count == 1);
        OK(FROM_LOADER(zelTracerSetEnabled)(tracer, false));
        OK(FROM_LOADER(zelTracerDestroy)(tracer));
        OK(dlclose(loader));
    }
}
