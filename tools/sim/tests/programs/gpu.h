/* Short ways to make Level Zero objects. Whatever they make, `finish` destroys. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ze_api.h>

#define OK(call)                                                          \
  do {                                                                    \
    ze_result_t result_ = (call);                                         \
    if (result_) {                                                        \
      fprintf(stderr, "line %d: %s gave %#x\n", __LINE__, #call, result_); \
      exit(1);                                                            \
    }                                                                     \
  } while (0)

/* A function that is newer than the headers. */
#define NEWER(name) ((ze_result_t(*)())dlsym(RTLD_DEFAULT, #name))

#define FOREVER UINT64_MAX
enum { QUEUE_IN_ORDER = 2, TIMESTAMPS = ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP };

typedef ze_command_list_handle_t list_t;
typedef ze_event_handle_t event_t;

static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_module_handle_t module;
static ze_kernel_handle_t kernel;

static struct { ze_result_t (*destroy)(); void *handle; } owned[256];
static int owned_count;

static inline void *own(ze_result_t (*destroy)(), void *handle) {
  owned[owned_count].destroy = destroy;
  return owned[owned_count++].handle = handle;
}

static inline void destroy(void *handle) {
  for (int i = 0; i < owned_count; i++)
    if (handle && owned[i].handle == handle) {
      owned[i].handle = NULL;
      OK(owned[i].destroy(handle));
    }
}

static inline void finish(void) {
  for (; owned_count; owned_count--) destroy(owned[owned_count - 1].handle);
}

static inline ze_kernel_handle_t new_kernel(const char *name) {
  ze_kernel_desc_t desc = {ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
  ze_kernel_handle_t made;
  OK(zeKernelCreate(module, &desc, &made));
  OK(zeKernelSetGroupSize(made, 64, 2, 1));
  return own(zeKernelDestroy, made);
}

static inline void start(void) {
  uint32_t one = 1;
  ze_driver_handle_t driver;
  OK(zeInit(0));
  OK(zeDriverGet(&one, &driver));
  OK(zeDeviceGet(driver, &one, &device));
  OK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
  own(zeContextDestroy, context);
  ze_module_desc_t desc = {ZE_STRUCTURE_TYPE_MODULE_DESC, .inputSize = 4, .pInputModule = (const uint8_t *)"code"};
  OK(zeModuleCreate(context, device, &desc, &module, NULL));
  own(zeModuleDestroy, module);
  kernel = new_kernel("scale");
}

static inline list_t new_immediate(ze_command_queue_flags_t flags) {
  ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .flags = flags};
  list_t made;
  OK(zeCommandListCreateImmediate(context, device, &desc, &made));
  return own(zeCommandListDestroy, made);
}

static inline list_t new_list(ze_command_list_flags_t flags) {
  ze_command_list_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, .flags = flags};
  list_t made;
  OK(zeCommandListCreate(context, device, &desc, &made));
  return own(zeCommandListDestroy, made);
}

static inline ze_command_queue_handle_t new_queue(void) {
  ze_command_queue_handle_t made;
  OK(zeCommandQueueCreate(context, device, &(ze_command_queue_desc_t){ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC}, &made));
  return own(zeCommandQueueDestroy, made);
}

static inline ze_event_pool_handle_t new_pool(ze_event_pool_flags_t flags, const void *next) {
  ze_event_pool_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, next, flags | ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
  ze_event_pool_handle_t made;
  OK(zeEventPoolCreate(context, &desc, 0, NULL, &made));
  return own(zeEventPoolDestroy, made);
}

static inline event_t event_in(ze_event_pool_handle_t pool) {
  event_t made;
  OK(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC}, &made));
  return own(zeEventDestroy, made);
}

static inline event_t new_event(ze_event_pool_flags_t flags) { return event_in(new_pool(flags, NULL)); }

/* The simulated kernel takes 1000 ns, and 10 more for each group. */
static inline void launch_after(event_t gate, list_t list, uint32_t groups, event_t signal) {
  OK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){groups, 1, 1}, signal, !!gate, gate ? &gate : NULL));
}

static inline void launch(list_t list, uint32_t groups, event_t signal) { launch_after(NULL, list, groups, signal); }

/* Waits for an immediate list, in a way that the oldest loader has. */
static inline void drain(list_t list) {
  static event_t done;
  if (!done) done = new_event(0);
  OK(zeCommandListAppendBarrier(list, done, 0, NULL));
  OK(zeEventHostSynchronize(done, FOREVER));
  OK(zeEventHostReset(done));
}
