#define CL_TARGET_OPENCL_VERSION 300
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <CL/cl.h>

typedef struct _cl_threadtrace_amd* cl_threadtrace_amd;
