/* Short ways to make Level Zero objects. Whatever they make, `finish` destroys. */
#pragma once
#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK(call)                                                          \
  do {                                                                    \
    ze_result_t result_ = (call);                                         \
    if (result_) {                                                        \
      fprintf(stderr, "line %d: %s gave %#x\n", __LINE__, #call, result_); \
      exit(1);                                                            \
    }                                                                     \
  } while (0)

#define FOREVER UINT64_MAX
enum { QUEUE_IN_ORDER = ZE_COMMAND_QUEUE_FLAG_IN_ORDER, TIMESTAMPS = ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP };

typedef ze_command_list_handle_t list_t;
typedef ze_event_handle_t event_t;

static ze_driver_handle_t driver;
static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_module_handle_t module;
static ze_kernel_handle_t kernel;

static struct { ze_result_t (*destroy)(); void *handle; } owned[4096];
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

/* The driver's function of that name. A program that needs one ends here if the driver lacks it. */
static inline ze_result_t (*looked_up(const char *name))() {
  void *address = NULL;
  OK(zeDriverGetExtensionFunctionAddress(driver, name, &address));
  return address;
}

/* A new context, which later objects go into, with a kernel that does nothing. */
static inline void enter_new_context(void) {
  static const uint32_t spirv[] = {
      0x07230203, 0x10000, 0, 5, 0,  /* header */
      0x20011, 4, 0x20011, 6,        /* OpCapability Addresses, Kernel */
      0x3000e, 2, 2,                 /* OpMemoryModel Physical64 OpenCL */
      0x5000f, 6, 1, 0x6c616373, 0x65, /* OpEntryPoint Kernel %1 "scale" */
      0x20013, 2, 0x30021, 3, 2,     /* %2 = OpTypeVoid, %3 = OpTypeFunction %2 */
      0x50036, 2, 1, 0, 3,           /* %1 = OpFunction */
      0x200f8, 4, 0x100fd, 0x10038,  /* OpLabel, OpReturn, OpFunctionEnd */
  };
  OK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
  own(zeContextDestroy, context);
  ze_module_desc_t desc = {ZE_STRUCTURE_TYPE_MODULE_DESC, .inputSize = sizeof spirv, .pInputModule = (const uint8_t *)spirv};
  OK(zeModuleCreate(context, device, &desc, &module, NULL));
  own(zeModuleDestroy, module);
  kernel = new_kernel("scale");
}

/* Also loads the tool that TOOL names. */
static inline void start(void) {
  uint32_t one = 1;
  OK(zeInit(0));
  OK(getenv("TOOL") && !dlopen(getenv("TOOL"), RTLD_NOW));
  OK(zeDriverGet(&one, &driver));
  OK(zeDeviceGet(driver, &one, &device));
  enter_new_context();
}

/* The first queue group that only copies, or else the first of all. */
static inline uint32_t copy_group(void) {
  ze_command_queue_group_properties_t groups[8] = {0};
  uint32_t count = 8;
  OK(zeDeviceGetCommandQueueGroupProperties(device, &count, groups));
  for (uint32_t i = 0; i < count; i++)
    if (!(groups[i].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE)) return i;
  return 0;
}

static inline list_t new_immediate_in(uint32_t group, ze_command_queue_flags_t flags) {
  ze_command_queue_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .ordinal = group, .flags = flags};
  desc.mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
  list_t made;
  OK(zeCommandListCreateImmediate(context, device, &desc, &made));
  return own(zeCommandListDestroy, made);
}

static inline list_t new_immediate(ze_command_queue_flags_t flags) { return new_immediate_in(0, flags); }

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
  static ze_context_handle_t context_of_done;
  if (context_of_done != context) done = new_event(0), context_of_done = context;
  OK(zeCommandListAppendBarrier(list, done, 0, NULL));
  OK(zeEventHostSynchronize(done, FOREVER));
  OK(zeEventHostReset(done));
}

static inline void *new_host_memory(size_t size) {
  void *made;
  OK(zeMemAllocHost(context, &(ze_host_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC}, size, 0, &made));
  return made;
}

static inline void *new_device_memory(size_t size) {
  void *made;
  OK(zeMemAllocDevice(context, &(ze_device_mem_alloc_desc_t){ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC}, size, 0, device, &made));
  return made;
}
