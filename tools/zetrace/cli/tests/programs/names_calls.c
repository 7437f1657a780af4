/* A tool that appends each of its callbacks to the file that CALLBACKS names, after the path of the layer. */
#define _GNU_SOURCE
#include "gpu.h"

static FILE *out;
static int is_exiting;

/* At exit the layers differ: Intel's no longer traces once the thread's destructors have begun. */
void stop(void) { is_exiting = 1; }

static void note(const char *function, char phase, ze_result_t result, void *caller) {
  static int has_named_layer;
  Dl_info layer;
  if (is_exiting) return;
  if (!has_named_layer++ && dladdr(caller, &layer)) fprintf(out, "%s\n", layer.dli_fname);
  /* These two return a handle, which differs from run to run. */
  fprintf(out, "%s %c %#x\n", function, phase, strstr(function, "GetDefaultContext") ? !result : result);
}

#define TABLE(...)
#define SLOT(...)
#define SETTER(setter, function)                                                                   \
  static void before_##function(void *params, ze_result_t result, void *user, void **instance) {   \
    note(#function, '>', 0, __builtin_return_address(0));                                          \
  }                                                                                                \
  static void after_##function(void *params, ze_result_t result, void *user, void **instance) {    \
    note(#function, '<', result, __builtin_return_address(0));                                     \
  }
#include "exports.h"
#undef SETTER

/* An old loader lacks the newer setters. */
static void subscribe(zel_tracer_handle_t tracer, const char *name, void *prologue, void *epilogue) {
  ze_result_t (*setter)(zel_tracer_handle_t, zel_tracer_reg_t, void *) = dlsym(RTLD_DEFAULT, name);
  if (setter) {
    OK(setter(tracer, ZEL_REGISTER_PROLOGUE, prologue));
    OK(setter(tracer, ZEL_REGISTER_EPILOGUE, epilogue));
  }
}

__attribute__((constructor)) static void attach(void) {
  zel_tracer_handle_t tracer;
  OK(!(out = fopen(getenv("CALLBACKS"), "w")));
  OK(zeInit(0));
  OK(zelTracerCreate(&(zel_tracer_desc_t){ZEL_STRUCTURE_TYPE_TRACER_DESC, NULL, &out}, &tracer));
#define SETTER(setter, function) subscribe(tracer, #setter, before_##function, after_##function);
#include "exports.h"
  OK(zelTracerSetEnabled(tracer, true));
}
