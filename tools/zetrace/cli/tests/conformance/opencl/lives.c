/* What a program can see of its objects' lives. The first argument names a case, which prints what it saw. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CASE(name) if (!strcmp(argv[1], name))
#define OK(call) do { if (call) fprintf(stderr, "line %d failed\n", __LINE__), exit(1); } while (0)

static volatile int is_gone, is_done;

static void CL_CALLBACK gone(cl_context context, void *unused) { is_gone = 1; }

static void *keep_waiting(void *queue) {
  while (!is_done) clFinish(queue);
  return NULL;
}

static void fill(cl_command_queue queue, cl_mem memory, cl_event after, cl_event *done) {
  OK(clEnqueueFillBuffer(queue, memory, &(int){0}, 4, 0, 64, !!after, after ? &after : NULL, done));
}

static cl_uint references(cl_event event) {
  cl_uint count;
  OK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
  return count;
}

int main(int argc, char **argv) {
  cl_platform_id platform;
  cl_device_id device;
  OK(clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_queue_properties any_order[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, any_order, NULL);
  cl_mem held = clCreateBuffer(context, 0, 64, NULL, NULL);
  cl_event gate = clCreateUserEvent(context, NULL), first, second;

  CASE("released_while_running") {
    OK(clSetContextDestructorCallback(context, gone, NULL));
    fill(queue, held, gate, NULL);
    OK(clReleaseMemObject(held) || clReleaseCommandQueue(queue) || clReleaseContext(context));
    OK(clSetUserEventStatus(gate, CL_COMPLETE) || clReleaseEvent(gate));
    for (int waited = 0; waited < 3000 && !is_gone; waited++) usleep(10000);
    printf("gone %d\n", is_gone);
  }
  CASE("counted_beside_waits") {
    pthread_t waiter;
    fill(queue, held, gate, &first);
    cl_uint count = references(first), others = 0;
    pthread_create(&waiter, NULL, keep_waiting, clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    for (int round = 0; round < 20000; round++) others += references(first) != count;
    is_done = 1;
    pthread_join(waiter, NULL);
    OK(clSetUserEventStatus(gate, CL_COMPLETE) || clFinish(queue));
    printf("%u references, and %u other answers\n", count, others);
  }
  CASE("behind_older_work") {
    cl_mem spare = clCreateBuffer(context, 0, 64, NULL, NULL);
    fill(queue, held, gate, NULL);
    for (int round = 0; round < 3; round++) {
      fill(queue, spare, NULL, &first);
      fill(queue, spare, first, &second);
      OK(clWaitForEvents(1, &second));
    }
    _exit(0);
  }
}
