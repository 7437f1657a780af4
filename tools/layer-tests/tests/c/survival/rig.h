/* A driver of two functions and a tool that traces one of them. Tests say what
 * happens inside either by passing an action. */
#pragma once
#include "../layer.h"
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

typedef void (*action)(void);

struct tool {
    zel_tracer_handle_t handle;
    action in_prologue, in_epilogue;
    long prologues, epilogues;
};

static ze_event_dditable_t events;
static __thread long traced_here;

#define INCREMENT(counter) __atomic_add_fetch(&(counter), 1, __ATOMIC_SEQ_CST)
#define READ(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)

static inline ze_result_t driver_query(ze_event_handle_t inside) {
    if (inside) ((action)inside)();
    return ZE_RESULT_NOT_READY;
}

static inline ze_result_t driver_synchronize(ze_event_handle_t inside, uint64_t timeout) {
    return driver_query(inside);
}

/* The function that tools trace. */
static inline void query(action inside) {
    CHECK(events.pfnQueryStatus((ze_event_handle_t)inside) == ZE_RESULT_NOT_READY);
}

/* How many epilogues one more call runs. */
static inline long traced_by(void) {
    long before = traced_here;
    query(NULL);
    return traced_here - before;
}

static inline void start(void) {
    open_layer();
    events.pfnQueryStatus = driver_query;
    events.pfnHostSynchronize = driver_synchronize;
    /* Under zetrace, the table goes through device timing first, as it does under a loader. */
    void *side_slot = dlopen("libze_validation_layer.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (side_slot) {
        __typeof__(&zeGetEventProcAddrTable) fill = (__typeof__(fill))dlsym(side_slot, "zeGetEventProcAddrTable");
        OK(fill(ZE_API_VERSION_CURRENT, &events));
    }
    OK(EXPORT(zeGetEventProcAddrTable)(ZE_API_VERSION_CURRENT, &events));
}

static inline void prologue(void *params, ze_result_t result, struct tool *tool, void **instance) {
    INCREMENT(tool->prologues);
    *instance = tool;
    if (tool->in_prologue) tool->in_prologue();
}

static inline void epilogue(void *params, ze_result_t result, struct tool *tool, void **instance) {
    CHECK(*instance == tool);
    if (tool->in_epilogue) tool->in_epilogue();
    traced_here++;
    INCREMENT(tool->epilogues);
}

static inline void enable(struct tool *tool) { OK(tracers.pfnSetEnabled(tool->handle, true)); }
static inline void disable(struct tool *tool) { OK(tracers.pfnSetEnabled(tool->handle, false)); }

/* Creates the tool's tracer, and enables it. */
static inline void attach(struct tool *tool) {
    tool->handle = create_tracer(tool);
    ze_callbacks_t prologues = {0}, epilogues = {0};
    prologues.Event.pfnQueryStatusCb = (ze_pfnEventQueryStatusCb_t)(void *)prologue;
    epilogues.Event.pfnQueryStatusCb = (ze_pfnEventQueryStatusCb_t)(void *)epilogue;
    OK(tracers.pfnSetPrologues(tool->handle, &prologues));
    OK(tracers.pfnSetEpilogues(tool->handle, &epilogues));
    enable(tool);
}

static inline void detach(struct tool *tool) {
    finish_tracer(tool->handle);
    CHECK(READ(tool->prologues) == READ(tool->epilogues));
}

static inline void *run_action(void *body) {
    ((action)body)();
    return NULL;
}

static inline pthread_t spawn(action body) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, run_action, (void *)body));
    return thread;
}

static inline void join(pthread_t thread) { OK(pthread_join(thread, NULL)); }

/* A thread stays in `park` until `unpark`. */
static sem_t parked, unparked;

__attribute__((constructor)) static void prepare_parking(void) {
    OK(sem_init(&parked, 0, 0));
    OK(sem_init(&unparked, 0, 0));
}

static inline void park(void) {
    OK(sem_post(&parked));
    OK(sem_wait(&unparked));
}

static inline void unpark(void) { OK(sem_post(&unparked)); }
static inline void park_in_driver(void) { query(park); }
static inline void query_once(void) { query(NULL); }

static inline pthread_t spawn_until_parked(action body) {
    pthread_t thread = spawn(body);
    OK(sem_wait(&parked));
    return thread;
}
