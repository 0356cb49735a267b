#include "cuda/contexts.h"

#include <pthread.h>
#include <stdlib.h>

#define VISIT_TIMEOUT_NS INT64_C(10000000000)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context *newest;
static uint32_t captures;
static uint32_t visits;

struct context *contexts_newest(void) {
    return ACQUIRE(newest);
}

static struct context *with_handle(CUcontext handle) {
    struct context *context = contexts_newest();
    while (context && ACQUIRE(context->handle) != handle)
        context = context->older;
    return context;
}

struct context *contexts_find(CUcontext handle) {
    return handle ? with_handle(handle) : NULL;
}

static struct context *add(CUcontext handle, uint32_t device) {
    struct context *context = with_handle(NULL);
    if (!context && (context = calloc(1, sizeof *context))) {
        context->older = newest;
        PUBLISH(newest, context);
    }
    if (context) {
        STORE(context->device, device);
        STORE(context->refused, false);
        STORE(context->event, NULL);
        STORE(context->overdue, false);
        PUBLISH(context->handle, handle);
    }
    return context;
}

struct context *contexts_add(CUcontext handle) {
    struct context *context = contexts_find(handle);
    uint32_t device = 0;
    if (context || !handle || cupti.GetDeviceId(handle, &device) != CUPTI_SUCCESS)
        return context;
    pthread_mutex_lock(&lock);
    context = with_handle(handle);
    context = context ? context : add(handle, device);
    pthread_mutex_unlock(&lock);
    return context;
}

/* A visit shows itself before it looks, and a capture or a destruction does the reverse. */
CUcontext contexts_visit(const struct context *context) {
    ORDERED_STEP(visits, 1);
    CUcontext handle = ORDERED(captures) ? NULL : ORDERED(context->handle);
    if (!handle)
        contexts_leave();
    return handle;
}

void contexts_leave(void) {
    ORDERED_STEP(visits, -1);
}

void contexts_remove(struct context *context) {
    pthread_mutex_lock(&lock);
    ORDERED_STORE(context->handle, NULL);
    await_zero(&visits, VISIT_TIMEOUT_NS);
    pthread_mutex_unlock(&lock);
}

/* A visit that overlapped the capture would spoil it. */
void contexts_capture_begins(void) {
    ORDERED_STEP(captures, 1);
    await_zero(&visits, VISIT_TIMEOUT_NS);
}

void contexts_capture_ends(void) {
    uint32_t count = ORDERED(captures);
    while (count && !__atomic_compare_exchange_n(&captures, &count, count - 1, false,
                                                 __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        ;
}

bool contexts_capturing(void) {
    return ORDERED(captures);
}

bool await_zero(const uint32_t *count, int64_t timeout_ns) {
    int64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    while (ORDERED(*count) && clock_ns(CLOCK_MONOTONIC) - began_ns < timeout_ns)
        nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    return !ORDERED(*count);
}
