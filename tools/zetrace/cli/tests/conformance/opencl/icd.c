// A test ICD: one platform that offers the thread-trace extension, on a GPU of two shader engines.
#include "thread_trace.h"
#include <CL/cl_icd.h>
#include <string.h>

struct _cl_platform_id { cl_icd_dispatch* dispatch; };
struct _cl_threadtrace_amd { int references; cl_uint buffer_size, written; };

static cl_icd_dispatch dispatch;
static struct _cl_platform_id platform = {&dispatch};
static struct _cl_threadtrace_amd only;

static cl_threadtrace_amd create(cl_device_id device, cl_int* error) {
    *error = device ? CL_SUCCESS : CL_INVALID_DEVICE;
    only.references = 1;
    return &only;
}
static cl_int retain(cl_threadtrace_amd trace) { return trace->references++ > 0 ? CL_SUCCESS : CL_INVALID_VALUE; }
static cl_int release(cl_threadtrace_amd trace) { return trace->references-- > 0 ? CL_SUCCESS : CL_INVALID_VALUE; }
static cl_int set(cl_threadtrace_amd trace, cl_uint param, cl_uint value) {
    return trace == &only && param == 3 && value == 5 ? CL_SUCCESS : CL_INVALID_VALUE;
}
static cl_int info(cl_threadtrace_amd trace, cl_uint what, size_t size, void* value, size_t* needed) {
    cl_uint sizes[2] = {trace->written, trace->written + 1};
    *needed = sizeof sizes;
    if (what != 1 || size < sizeof sizes) return CL_INVALID_VALUE;
    memcpy(value, sizes, sizeof sizes);
    return CL_SUCCESS;
}
static cl_int command(cl_command_queue queue, cl_threadtrace_amd trace, cl_uint name, cl_uint waits,
                      const cl_event* list, cl_event* event) {
    trace->written = trace->buffer_size / 2 * name;
    return queue && !waits && !list && !event ? CL_SUCCESS : CL_INVALID_VALUE;
}
static cl_int bind(cl_command_queue queue, cl_threadtrace_amd trace, cl_mem* buffers, cl_uint count, cl_uint size,
                   cl_uint waits, const cl_event* list, cl_event* event) {
    trace->buffer_size = size;
    *event = (cl_event)0xe0;
    return queue && buffers && count == 2 && !waits && !list ? CL_SUCCESS : CL_INVALID_VALUE;
}

static cl_int platform_info(cl_platform_id self, cl_platform_info what, size_t size, void* value, size_t* needed) {
    const char* text = what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : what == CL_PLATFORM_ICD_SUFFIX_KHR ? "AMD" : "OpenCL 1.2 test";
    if (needed) *needed = strlen(text) + 1;
    if (value) strncpy(value, text, size);
    return self ? CL_SUCCESS : CL_INVALID_PLATFORM;
}

static cl_int devices(cl_platform_id self, cl_device_type type, cl_uint room, cl_device_id* found, cl_uint* count) {
    (void)self, (void)type, (void)room, (void)found;
    if (count) *count = 0;
    return CL_DEVICE_NOT_FOUND;
}

static cl_int platforms(cl_uint room, cl_platform_id* found, cl_uint* count) {
    if (room && found) *found = &platform;
    if (count) *count = 1;
    return CL_SUCCESS;
}

static void* look_up(const char* name) {
    const struct { const char* name; void* address; } offered[] = {
        {"clIcdGetPlatformIDsKHR", platforms}, {"clGetPlatformInfo", platform_info},
        {"clCreateThreadTraceAMD", create},    {"clRetainThreadTraceAMD", retain},
        {"clReleaseThreadTraceAMD", release},  {"clGetThreadTraceInfoAMD", info},
        {"clSetThreadTraceParamAMD", set},     {"clEnqueueThreadTraceCommandAMD", command},
        {"clEnqueueBindThreadTraceBufferAMD", bind},
    };
    for (size_t i = 0; i < sizeof offered / sizeof *offered; i++)
        if (!strcmp(name, offered[i].name)) return offered[i].address;
    return NULL;
}

static void* look_up_for_platform(cl_platform_id self, const char* name) { return self ? look_up(name) : NULL; }

void* clGetExtensionFunctionAddress(const char* name) {
    dispatch.clGetPlatformInfo = platform_info;
    dispatch.clGetDeviceIDs = devices;
    dispatch.clGetExtensionFunctionAddress = look_up;
    dispatch.clGetExtensionFunctionAddressForPlatform = look_up_for_platform;
    return look_up(name);
}
