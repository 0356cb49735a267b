/* Kernels, copies and memsets: queued at once, and run only when somebody waits for them. */
#include "driver.h"

#include <stdatomic.h>
#include <stdlib.h>

static struct fake_work *queue, **queue_end = &queue;
static _Atomic uint64_t queued;
static atomic_uint held_stream;
static atomic_int launching;
static _Thread_local int launching_here;

int fake_others_launching(void) {
    return launching - launching_here;
}

void fake_hold(CUstream stream, bool held) {
    stream = resolve_stream(current_context(__func__), stream);
    held_stream = held ? stream->id : 0;
}

uint64_t queued_so_far(void) {
    return queued;
}

/* Returns false if some of the work is held. */
static bool run_stream(CUcontext context, uint32_t stream, uint64_t so_far) {
    int64_t end = 0;
    bool all = true;
    fake_lock();
    for (queue_end = &queue; *queue_end;) {
        struct fake_work *work = *queue_end;
        bool wanted = work->context == context && work->number < so_far &&
                      (stream == EVERY_STREAM || work->stream == stream);
        if (!wanted || work->stream == held_stream) {
            all &= !wanted;
            queue_end = &work->next;
            continue;
        }
        *queue_end = work->next;
        if (work->start + work->duration > end)
            end = work->start + work->duration;
        if (fake_tool)
            fake_tool->ran(work);
        free(work);
    }
    fake_unlock();
    fake_sleep(end - fake_now());
    return all;
}

void run_queued(CUcontext context, uint32_t stream) {
    if (!run_stream(context, stream, UINT64_MAX))
        fake_breach("hang", "a wait for work that is waiting for the host");
}

bool run_earlier(CUcontext context, uint64_t so_far) {
    return run_stream(context, EVERY_STREAM, so_far);
}

static _Thread_local uint32_t latest_correlation;

static void submit(const struct fake_call *call, CUstream stream, struct fake_work model) {
    struct fake_work *work = fake_allocate(sizeof *work);
    *work = model;
    work->next = NULL;
    work->context = current_context(call->name);
    work->correlation = latest_correlation = call->correlation;
    stream = resolve_stream(work->context, stream);
    work->stream = stream->id;
    if (work->function)
        announce(work->function->module);
    if (stream->capture) {
        struct fake_work **last = &stream->capture->nodes;
        while (*last)
            last = &(*last)->next;
        *last = work;
        work->graph = stream->capture->id;
        return;
    }
    launching_here++;
    launching++;
    if (fake_tool)
        fake_tool->queued(work);
    if (fake_switch("stop_deadlocks"))
        fake_sleep((int64_t)fake_number("stop_deadlocks", 0) * 1000);
    fake_lock();
    int64_t now = fake_now();
    work->start = now > stream->free_at ? now : stream->free_at;
    int64_t own_ns = work->kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE ? 0 : work->duration;
    stream->free_at = work->start + own_ns;
    stream->worked += own_ns;
    work->number = queued++;
    *queue_end = work;
    queue_end = &work->next;
    fake_unlock();
    launching--;
    launching_here--;
}

void fake_follow(CUstream stream, CUpti_ActivityKind kind, CUfunction function, int64_t ns) {
    submit(&(struct fake_call){.name = __func__, .correlation = latest_correlation}, stream,
           (struct fake_work){
               .kind = kind, .function = function, .bytes = (uint64_t)ns, .duration = ns});
}

/* A kernel's first argument is how long it runs, in nanoseconds. With none, the launch fails. */
static CUresult launch(struct fake_call *call, CUfunction function, CUstream stream,
                       void **arguments) {
    if (!arguments)
        return fake_leave(call, CUDA_ERROR_INVALID_VALUE);
    submit(call, stream,
           (struct fake_work){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                              .function = function,
                              .duration = *(unsigned *)arguments[0]});
    return fake_leave(call, CUDA_SUCCESS);
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        void **arguments, void **extra) {
    ENTER_AS(cuLaunchKernel, cuLaunchKernel_ptsz, function->name, function, gx, gy, gz, bx, by, bz,
             shared, stream, arguments, extra);
    return launch(&call, function, stream, arguments);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
    ENTER_AS(cuLaunchKernelEx, cuLaunchKernelEx_ptsz, function->name, config, function, arguments,
             extra);
    return launch(&call, function, config->hStream, arguments);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                                   unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                   CUstream stream, void **arguments) {
    ENTER_AS(cuLaunchCooperativeKernel, cuLaunchCooperativeKernel_ptsz, function->name, function,
             gx, gy, gz, bx, by, bz, shared, stream, arguments);
    return launch(&call, function, stream, arguments);
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
    ENTER_AS(cuGraphLaunch, cuGraphLaunch_ptsz, NULL, graph, stream);
    struct fake_work whole = {.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
                              .graph = ((CUgraph)graph)->id};
    for (const struct fake_work *node = ((CUgraph)graph)->nodes; node; node = node->next)
        whole.duration += node->duration;
    submit(&call, stream, whole);
    for (const struct fake_work *node = ((CUgraph)graph)->nodes; node; node = node->next)
        submit(&call, stream, *node);
    return fake_leave(&call, CUDA_SUCCESS);
}

/* Copies and memsets touch no memory, and take a nanosecond for each byte. */
static CUresult move(struct fake_call *call, CUpti_ActivityMemcpyKind direction, size_t bytes,
                     CUstream stream, bool blocks) {
    CUpti_ActivityKind kind =
        direction == CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN ? CUPTI_ACTIVITY_KIND_MEMSET
        : direction == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP  ? CUPTI_ACTIVITY_KIND_MEMCPY2
                                                        : CUPTI_ACTIVITY_KIND_MEMCPY;
    submit(call, stream,
           (struct fake_work){
               .kind = kind, .direction = direction, .bytes = bytes, .duration = (int64_t)bytes});
    CUcontext context = current_context(call->name);
    if (blocks)
        run_queued(context, resolve_stream(context, stream)->id);
    return fake_leave(call, CUDA_SUCCESS);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    ENTER_AS(cuMemcpyHtoD_v2, cuMemcpyHtoD_v2_ptds, NULL, to, from, bytes);
    return move(&call, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, bytes, NULL, true);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
    ENTER_AS(cuMemcpyDtoH_v2, cuMemcpyDtoH_v2_ptds, NULL, to, from, bytes);
    return move(&call, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, bytes, NULL, true);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER_AS(cuMemcpyDtoDAsync_v2, cuMemcpyDtoDAsync_v2_ptsz, NULL, to, from, bytes, stream);
    return move(&call, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, bytes, stream, false);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream) {
    ENTER_AS(cuMemcpyPeerAsync, cuMemcpyPeerAsync_ptsz, NULL, to, to_context, from, from_context,
             bytes, stream);
    return move(&call, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, bytes, stream, false);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    ENTER_AS(cuMemsetD8Async, cuMemsetD8Async_ptsz, NULL, to, value, bytes, stream);
    return move(&call, CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN, bytes, stream, false);
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    ENTER(cuMemAlloc_v2, address, bytes);
    *address = 0x7000000000;
    return fake_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    ENTER(cuMemFree_v2, address);
    run_queued(current_context(__func__), EVERY_STREAM);
    return fake_leave(&call, CUDA_SUCCESS);
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
    check_call(__func__);
    *available = *total = (size_t)80 << 30;
    return CUDA_SUCCESS;
}
