// Runs kernels and copies on the first device, checks their results, and prints all that could betray a tracer.
// `kill` makes a thousand calls and dies.
#define CL_TARGET_OPENCL_VERSION 300
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <CL/cl.h>
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define OK(call) assert((call) == CL_SUCCESS)
enum { COUNT = 4096 };

static const char* SOURCE = "kernel void scale(global int* x, int a) { x[get_global_id(0)] *= a; }";

static void describe(cl_command_queue queue, cl_event event) {
    cl_command_queue_properties flags;
    cl_queue_properties list[8] = {0};
    size_t size;
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
    printf("flags %lu, list of %zu: %lu %lu", flags, size, list[0], list[1]);
    cl_ulong start = 0, end = 0;
    cl_int status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    printf(", profiling %d, stamped %d\n", status, start != 0);
    if (status == CL_SUCCESS) fprintf(stderr, "took %lu\n", end - start);
}

static void work(cl_command_queue queue, cl_kernel kernel, cl_mem first, cl_mem second) {
    static int numbers[COUNT];
    const int factor = 3, filler = 5;
    const size_t global = COUNT, local = 64;
    for (int i = 0; i < COUNT; i++) numbers[i] = i;
    cl_event event;
    OK(clEnqueueWriteBuffer(queue, first, CL_FALSE, 0, sizeof numbers, numbers, 0, NULL, NULL));
    OK(clEnqueueFillBuffer(queue, first, &filler, sizeof filler, 0, 16, 0, NULL, NULL));
    OK(clSetKernelArg(kernel, 0, sizeof first, &first));
    OK(clSetKernelArg(kernel, 1, sizeof factor, &factor));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, &event));
    OK(clEnqueueCopyBuffer(queue, first, second, 0, 0, sizeof numbers, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, second, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL));
    for (int i = 0; i < COUNT; i++) assert(numbers[i] == 9 * (i < 4 ? filler : i));
    describe(queue, event);
    OK(clReleaseEvent(event));
    OK(clReleaseCommandQueue(queue));
}

int main(int argc, char** argv) {
    cl_platform_id platform;
    cl_device_id device;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    assert(!clCreateKernel(program, "absent", NULL));
    cl_kernel kernel = clCreateKernel(program, "scale", NULL);
    if (argc > 1 && !strcmp(argv[1], "kill")) {
        for (int i = 0; i < 1000; i++) OK(clSetKernelArg(kernel, 1, sizeof i, &i));
        raise(SIGKILL);
    }
    cl_mem first = clCreateBuffer(context, CL_MEM_READ_WRITE, COUNT * sizeof(int), NULL, NULL);
    cl_mem second = clCreateBuffer(context, CL_MEM_WRITE_ONLY, COUNT * sizeof(int), NULL, NULL);

    const cl_queue_properties plain[] = {CL_QUEUE_PROPERTIES, 0, 0};
    const cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    work(clCreateCommandQueue(context, device, 0, NULL), kernel, first, second);
    work(clCreateCommandQueueWithProperties(context, device, NULL, NULL), kernel, first, second);
    work(clCreateCommandQueueWithProperties(context, device, plain, NULL), kernel, first, second);
    work(clCreateCommandQueueWithProperties(context, device, profiled, NULL), kernel, first, second);

    // Only the second buffer keeps a reference.
    OK(clRetainMemObject(first) || clReleaseMemObject(first) || clReleaseMemObject(first));
    OK(clRetainMemObject(second) || clReleaseMemObject(second));
    OK(clReleaseKernel(kernel) || clReleaseProgram(program) || clReleaseContext(context));
}
