// Creates a trace, binds buffers, brackets some work, asks for the sizes and releases it.
#include "thread_trace.h"
#include <assert.h>
#include <stdio.h>

#define FIND(name, result, ...) \
    result (*name)(__VA_ARGS__) = clGetExtensionFunctionAddressForPlatform(platform, #name); \
    assert(name)

int main(void) {
    cl_platform_id platform;
    assert(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    assert(!clGetExtensionFunctionAddressForPlatform(platform, "clNoSuchFunctionAMD"));
    FIND(clCreateThreadTraceAMD, cl_threadtrace_amd, cl_device_id, cl_int*);
    FIND(clReleaseThreadTraceAMD, cl_int, cl_threadtrace_amd);
    FIND(clSetThreadTraceParamAMD, cl_int, cl_threadtrace_amd, cl_uint, cl_uint);
    FIND(clGetThreadTraceInfoAMD, cl_int, cl_threadtrace_amd, cl_uint, size_t, void*, size_t*);
    FIND(clEnqueueThreadTraceCommandAMD, cl_int, cl_command_queue, cl_threadtrace_amd, cl_uint, cl_uint,
         const cl_event*, cl_event*);
    FIND(clEnqueueBindThreadTraceBufferAMD, cl_int, cl_command_queue, cl_threadtrace_amd, cl_mem*, cl_uint, cl_uint,
         cl_uint, const cl_event*, cl_event*);
    // The older way of looking up.
    cl_int (*retain)(cl_threadtrace_amd) = clGetExtensionFunctionAddress("clRetainThreadTraceAMD");
    assert(retain);

    cl_int error = -1;
    cl_command_queue queue = (cl_command_queue)0x90;
    cl_mem buffers[2] = {(cl_mem)0xb0, (cl_mem)0xb1};
    cl_event bound = NULL;
    cl_uint sizes[2];
    size_t needed = 0;
    cl_threadtrace_amd trace = clCreateThreadTraceAMD((cl_device_id)0xd0, &error);
    assert(trace && error == CL_SUCCESS);
    assert(retain(trace) == CL_SUCCESS);
    assert(clSetThreadTraceParamAMD(trace, 3, 5) == CL_SUCCESS);
    assert(clEnqueueBindThreadTraceBufferAMD(queue, trace, buffers, 2, 4096, 0, NULL, &bound) == CL_SUCCESS);
    assert(clEnqueueThreadTraceCommandAMD(queue, trace, 1, 0, NULL, NULL) == CL_SUCCESS);
    assert(clGetThreadTraceInfoAMD(trace, 1, sizeof *sizes, sizes, &needed) == CL_INVALID_VALUE);
    assert(clGetThreadTraceInfoAMD(trace, 1, needed, sizes, &needed) == CL_SUCCESS);
    assert(clReleaseThreadTraceAMD(trace) == CL_SUCCESS);
    printf("%u %u %p\n", sizes[0], sizes[1], (void*)bound);
}
