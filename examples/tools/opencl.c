// Counts a program's OpenCL calls, and prints the size of each buffer.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <cl_tracing.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_uint calls;

static void count(const char* name, void* params, const void* result, void* user, void** instance) {
    atomic_fetch_add((atomic_uint*)user, 1);
}

static void buffer(cl_create_buffer_params_t* params, cl_mem result, void* user, void** instance) {
    fprintf(stderr, "%s of %zu bytes\n", result ? "a buffer" : "no buffer", *params->psize);
}

__attribute__((constructor)) static void start(void) {
    cl_tracer_desc_t desc = {&calls};
    cl_tracer_handle_t tracer;
    clTracerCreate(&desc, &tracer);
    clTracerRegisterAllCallback(tracer, CL_REGISTER_PROLOGUE, count);
    clTracerCreateBufferRegisterCallback(tracer, CL_REGISTER_EPILOGUE, buffer);
    clTracerSetEnabled(tracer, true);
}

__attribute__((destructor)) static void finish(void) {
    fprintf(stderr, "%u calls\n", atomic_load(&calls));
}
