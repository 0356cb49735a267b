#include "cuda/sampling/waits.h"

#include "cuda/faults.h"
#include "cuda/sampling/helper_thread.h"

enum {
    BRIEF_NS = 1000000,
    LEAST_LOOKS = 2
};

#define NOT_NOW CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED

static uint32_t given_up;

/* The event goes with its context. */
static CUresult record(struct context *context, CUcontext handle) {
    CUevent event = LOAD(context->event);
    CUresult result = event ? CUDA_SUCCESS : DRIVER(cuEventCreate)(&event, CU_EVENT_DISABLE_TIMING);
    if (result != CUDA_SUCCESS)
        return result;
    STORE(context->event, event);
    return DRIVER(cuCtxRecordEvent)(handle, event);
}

/* A kernel's failure is for the program to find: it stays with the context. */
static CUresult query(struct context *context, CUcontext handle) {
    (void)handle;
    CUevent event = LOAD(context->event);
    return event && DRIVER(cuEventQuery)(event) == CUDA_ERROR_NOT_READY ? CUDA_ERROR_NOT_READY
                                                                        : CUDA_SUCCESS;
}

static CUresult within(struct context *context, CUresult (*step)(struct context *, CUcontext)) {
    if (!DRIVER(cuCtxRecordEvent)) /* From CUDA 12.5. */
        return CUDA_ERROR_NOT_SUPPORTED;
    CUcontext handle = contexts_visit(context);
    if (!handle)
        return NOT_NOW;
    CUresult result = DRIVER(cuCtxSetCurrent)(handle);
    if (result == CUDA_SUCCESS) {
        result = step(context, handle);
        DRIVER(cuCtxSetCurrent)(NULL);
    }
    contexts_leave();
    return result;
}

static CUresult mark(void *context) {
    return within(context, record);
}

static CUresult look(void *context) {
    return within(context, query);
}

static CUresult await_mark(struct context *context, int64_t timeout_ns) {
    int64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    for (int looks = 1;; looks++) {
        int64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;
        CUresult result = helper_thread_run(look, context);
        if (result != CUDA_ERROR_NOT_READY || (looks >= LEAST_LOOKS && waited_ns >= timeout_ns))
            return result;
        nanosleep(&(struct timespec){.tv_nsec = MIN(waited_ns / 8, BRIEF_NS)}, NULL);
    }
}

static void give_up(struct context *context) {
    STORE(context->overdue, true);
    if (!FETCH_ADD(given_up, 1))
        takt_adapter_warn("GPU: takt gave up waiting for a kernel, so samples are lost until it "
                          "ends; raise --gpu-wait, unless it waits for the host or a later launch");
}

static enum wait_result wait_up_to(struct context *context, int64_t timeout_ns, bool must_succeed) {
    static bool warned;
    CUresult result = LOAD(context->overdue) ? helper_thread_run(look, context) : CUDA_SUCCESS;
    if (result == CUDA_ERROR_NOT_READY)
        return WAIT_GIVEN_UP;
    if (result == CUDA_SUCCESS) {
        STORE(context->overdue, false);
        result = helper_thread_run(mark, context);
    }
    if (result == CUDA_SUCCESS)
        result = await_mark(context, timeout_ns);
    if (result == CUDA_SUCCESS)
        return WAIT_DONE;
    if (result == NOT_NOW || result == CUDA_ERROR_DEINITIALIZED)
        return WAIT_PUT_OFF;
    if (must_succeed && result == CUDA_ERROR_NOT_READY)
        give_up(context);
    else if (must_succeed && first_time(&warned))
        takt_adapter_warn("GPU: takt cannot wait for kernels (CUDA error %d), so samples are lost; "
                          "it needs a working context, and the driver of CUDA 12.5 or later",
                          (int)result);
    return WAIT_GIVEN_UP;
}

enum wait_result waits_for(struct context *context) {
    const struct settings *settings = takt_adapter_settings();
    int64_t timeout_ns = settings ? settings->gpu_wait >> MIN(LOAD(given_up), 62) : 0;
    return wait_up_to(context, MAX(timeout_ns, BRIEF_NS), true);
}

enum wait_result waits_briefly_for(struct context *context) {
    return wait_up_to(context, BRIEF_NS, false);
}
