/* What a program needs before it can do anything: a driver, a device and a context. */
#pragma once
#define _GNU_SOURCE
#include "../check.h"
#include <dlfcn.h>
#include <level_zero/layers/zel_tracing_api.h>
#include <level_zero/layers/zel_tracing_register_cb.h>
#include <level_zero/ze_api.h>
#include <stdbool.h>

static ze_driver_handle_t driver;
static ze_device_handle_t device;
static ze_context_handle_t context;

static inline void open_session(void) {
    uint32_t one = 1;
    OK(zeDriverGet(&one, &driver));
    OK(zeDeviceGet(driver, &one, &device));
    OK(zeContextCreate(driver, &(ze_context_desc_t){ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
}

static inline ze_event_pool_handle_t create_pool(void) {
    ze_event_pool_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 2};
    ze_event_pool_handle_t pool;
    OK(zeEventPoolCreate(context, &desc, 1, &device, &pool));
    return pool;
}

static inline ze_event_handle_t create_event(ze_event_pool_handle_t pool, uint32_t index) {
    ze_event_handle_t event;
    OK(zeEventCreate(pool, &(ze_event_desc_t){ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, index}, &event));
    return event;
}

static inline ze_command_list_handle_t create_list(void) {
    ze_command_list_desc_t desc = {ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
    ze_command_list_handle_t list;
    OK(zeCommandListCreate(context, device, &desc, &list));
    return list;
}

static inline zel_tracer_handle_t create_tracer(const char *name) {
    zel_tracer_handle_t tracer;
    OK(zelTracerCreate(&(zel_tracer_desc_t){ZEL_STRUCTURE_TYPE_TRACER_EXP_DESC, NULL, (void *)name}, &tracer));
    return tracer;
}

static inline void finish_tracer(zel_tracer_handle_t tracer) {
    OK(zelTracerSetEnabled(tracer, false));
    OK(zelTracerDestroy(tracer));
}

/* Defines `before<Name>` and `after<Name>`, which print a line each. A prologue
 * also names on stderr the library that called it. */
#define LOGGERS(Name)                                                                          \
    static void before##Name(void *params, ze_result_t result, void *tracer, void **instance) { \
        Dl_info caller;                                                                        \
        CHECK(dladdr(__builtin_return_address(0), &caller) && !result && !*instance);          \
        fprintf(stderr, "called by %s\n", caller.dli_fname);                                   \
        printf("%s > " #Name "\n", (char *)tracer);                                            \
        *instance = tracer;                                                                    \
    }                                                                                          \
    static void after##Name(void *params, ze_result_t result, void *tracer, void **instance) { \
        CHECK(*instance == tracer);                                                            \
        printf("%s < " #Name " %#x\n", (char *)tracer, result);                                \
    }

/* Puts those two into the tables `prologues` and `epilogues`. */
#define IN_TABLES(Class, Name)                                      \
    prologues.Class.pfn##Name##Cb = (void *)before##Class##Name;    \
    epilogues.Class.pfn##Name##Cb = (void *)after##Class##Name
