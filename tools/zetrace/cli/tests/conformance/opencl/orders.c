/* Ways in which OpenCL orders work and reaches memory. The first argument names one.
 * With a second argument `early`, the program frees its memory while a user event still holds the work back. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CASE(name) if (!strcmp(argv[1], name))
#define OK(call) do { if (call) fprintf(stderr, "line %d failed\n", __LINE__), exit(1); } while (0)

/* No kernel touches its memory, so that a free which comes too early is safe. */
static const char *source =
    "kernel void held(global int *data) {}\n"
    "kernel void other(global int *data) {}\n"
    "kernel void typed(global float *none, float tiny, int large, uchar2 pair, local long *scratch) {}";
static cl_context context;
static cl_device_id device;
static cl_command_queue queue;
static cl_event gate;
static sem_t told;

static cl_command_queue new_queue(cl_command_queue_properties bits) {
  return clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, bits, 0}, NULL);
}

static cl_event launch(cl_command_queue on, cl_kernel kernel, cl_event after) {
  cl_event done;
  OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &(size_t){1}, NULL, !!after, after ? &after : NULL, &done));
  return done;
}

static void CL_CALLBACK tell(cl_event event, cl_int status, void *unused) {
  OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof(cl_command_type), &(cl_command_type){0}, NULL));
  sem_post(&told);
}

static void CL_CALLBACK free_first(cl_command_queue on, cl_uint count, void **pointers, void *unused) { clSVMFree(context, *pointers); }
static void CL_CALLBACK native(void *unused) { usleep(50000); }
static void *finish(void *unused) { return clFinish(queue), NULL; }
static void *open_gate_soon(void *unused) { return usleep(400000), clSetUserEventStatus(gate, CL_COMPLETE), NULL; }

int main(int argc, char **argv) {
  int is_early = argc > 2;
  cl_platform_id platform;
  OK(clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = new_queue(0), gate = clCreateUserEvent(context, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  cl_kernel all[3];
  OK(clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL) || clCreateKernelsInProgram(program, 3, all, NULL));
  cl_kernel held = all[0], other = all[1], typed = all[2];
  void *memory = clSVMAlloc(context, CL_MEM_READ_WRITE, 1 << 20, 0);
  OK(clSetKernelArg(held, 0, sizeof(cl_mem), NULL) || clSetKernelArg(other, 0, sizeof(cl_mem), NULL));
  cl_event done = NULL;
  sem_init(&told, 0, 0);

  CASE("exec-info") {
    void *pointers[100];
    for (int i = 0; i < 100; i++) pointers[i] = i < 99 ? clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0) : memory;
    OK(clSetKernelExecInfo(held, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof pointers, pointers));
    done = launch(queue, held, gate);
  }
  CASE("host-pointer") {
    cl_mem whole = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4096, memory, NULL);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 1024}, NULL);
    OK(clReleaseMemObject(whole) || clSetKernelArg(held, 0, sizeof part, &part));
    done = launch(queue, held, gate);
  }
  CASE("image") {
    cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, 1024, 1024};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &desc, NULL, NULL);
    OK(clEnqueueReadImage(queue, image, CL_FALSE, (size_t[]){0, 0, 0}, (size_t[]){1, 1, 1}, 0, 0, memory, 1, &gate, &done));
    /* The read never runs. */
    if (is_early) clSVMFree(context, memory), _exit(0);
  }
  CASE("other-queue") {
    cl_command_queue second = new_queue(0);
    OK(clSetKernelArgSVMPointer(held, 0, memory));
    done = launch(queue, held, gate);
    OK(clEnqueueSVMFree(second, 1, &memory, NULL, NULL, !is_early, is_early ? NULL : &done, NULL));
    return clSetUserEventStatus(gate, CL_COMPLETE) || clFinish(second) || clFinish(queue);
  }
  CASE("callback") {
    OK(clSetKernelArgSVMPointer(held, 0, memory));
    cl_event event = launch(queue, held, gate);
    OK(clSetEventCallback(event, CL_COMPLETE, tell, NULL) || clReleaseEvent(event) || clFlush(queue));
    if (!is_early) clSetUserEventStatus(gate, CL_COMPLETE), sem_wait(&told);
    clSVMFree(context, memory);
    return (is_early && clSetUserEventStatus(gate, CL_COMPLETE)) || clFinish(queue);
  }
  CASE("free-callback") {
    OK(clSetKernelArgSVMPointer(held, 0, memory));
    launch(queue, held, NULL);
    return clEnqueueSVMFree(queue, 1, &memory, free_first, NULL, 0, NULL, NULL) || clFinish(queue);
  }
  CASE("out-of-order") {
    cl_command_queue unordered = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    OK(clSetKernelArgSVMPointer(held, 0, memory));
    done = launch(unordered, held, gate);
    OK(clWaitForEvents(1, (cl_event[]){launch(unordered, other, NULL)}));
  }
  CASE("two-waiters") {
    pthread_t threads[2];
    launch(queue, held, gate);
    OK(pthread_create(threads, NULL, finish, NULL) || pthread_create(threads + 1, NULL, open_gate_soon, NULL));
    usleep(50000);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, (char *)memory + 64, memory, 64, 0, NULL, NULL));
    return pthread_join(threads[0], NULL) || pthread_join(threads[1], NULL);
  }
  CASE("polls") {
    done = launch(queue, held, gate);
    for (int i = 0; i < 1000; i++) OK(clFlush(queue) || clGetEventInfo(done, CL_EVENT_COMMAND_TYPE, 4, &(cl_uint){0}, NULL));
  }
  CASE("native") return clEnqueueNativeKernel(queue, native, &argc, sizeof argc, 0, NULL, NULL, 0, NULL, NULL) || clFinish(queue);
  CASE("typed") {
    OK(clSetKernelArg(typed, 0, sizeof(cl_mem), NULL) || clSetKernelArg(typed, 1, 4, &(float){1e-20f}));
    OK(clSetKernelArg(typed, 2, 4, &(int){1000000000}) || clSetKernelArg(typed, 3, 2, "ab") || clSetKernelArg(typed, 4, 8, NULL));
    done = launch(queue, typed, NULL);
  }
  if (is_early) clSVMFree(context, memory);
  OK(clSetUserEventStatus(gate, CL_COMPLETE) || clWaitForEvents(1, &done));
  if (!is_early) clSVMFree(context, memory);
}
