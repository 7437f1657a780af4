/* Runs a kernel, and prints how many calls that took. A tool that is linked beside it counts them too. */
#define CL_TARGET_OPENCL_VERSION 300
#include "../check.h"
#include <CL/cl.h>

static int calls;
#define COUNTED(call) (calls++, call)

int main(void) {
    const char *source = "kernel void square(global int *all) { all[get_global_id(0)] *= all[get_global_id(0)]; }";
    int numbers[] = {1, 2, 3, 4};
    cl_platform_id platform;
    cl_device_id device;
    OK(COUNTED(clGetPlatformIDs(1, &platform, NULL)));
    OK(COUNTED(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)));
    cl_context context = COUNTED(clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    cl_command_queue queue = COUNTED(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    cl_program program = COUNTED(clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(COUNTED(clBuildProgram(program, 0, NULL, NULL, NULL, NULL)));
    cl_kernel kernel = COUNTED(clCreateKernel(program, "square", NULL));
    cl_mem buffer = COUNTED(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL));
    OK(COUNTED(clSetKernelArg(kernel, 0, sizeof buffer, &buffer)));
    OK(COUNTED(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT(numbers)}, NULL, 0, NULL, NULL)));
    OK(COUNTED(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL)));
    CHECK(numbers[3] == 16);
    OK(COUNTED(clReleaseMemObject(buffer)));
    printf("%d calls", calls);
}
