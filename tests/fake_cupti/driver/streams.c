/* Streams, capture, and the calls that wait. */
#include "driver.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    DEFAULT_STREAM = 7,
    FIRST_STREAM = 13
};

CUstream resolve_stream(CUcontext context, CUstream stream) {
    static struct CUstream_st defaults[FAKE_DEVICES] = {{.id = DEFAULT_STREAM},
                                                        {.id = DEFAULT_STREAM + 1}};
    return stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD
               ? stream
               : &defaults[context->device];
}

static void tell_stream(CUpti_CallbackIdResource id, CUstream stream) {
    tell_resource(id, (CUpti_ResourceData){.context = current_context("a stream call"),
                                           .resourceHandle.stream = stream});
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    static atomic_uint ids = FIRST_STREAM;
    ENTER(cuStreamCreate, stream, flags);
    *stream = fake_allocate(sizeof **stream);
    (*stream)->id = ids++;
    tell_stream(CUPTI_CBID_RESOURCE_STREAM_CREATED, *stream);
    return fake_leave(&call, CUDA_SUCCESS);
}

CUresult cuStreamDestroy_v2(CUstream stream) {
    ENTER(cuStreamDestroy_v2, stream);
    tell_stream(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, stream);
    free(stream);
    return fake_leave(&call, CUDA_SUCCESS);
}

static CUresult wait_for(const char *name, CUcontext context, CUstream stream) {
    if (driver_is_down())
        return CUDA_ERROR_DEINITIALIZED;
    if (!context)
        context = current_context(name);
    fake_lock();
    if (!context->live)
        fake_breach("context", "%s on a destroyed context", name);
    if (stream ? stream->capture != NULL : context->captures > 0)
        fake_breach("capture", "%s while a stream is being captured", name);
    fake_unlock();
    run_queued(context, stream ? stream->id : EVERY_STREAM);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    struct fake_call call = {
        .domain = CUPTI_CB_DOMAIN_DRIVER_API, .id = CBID(cuCtxSynchronize), .name = __func__};
    fake_enter(&call);
    return fake_leave(&call, wait_for(__func__, NULL, NULL));
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
    ENTER(cuCtxSynchronize_v2, context);
    return fake_leave(&call, wait_for(__func__, context, NULL));
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER_AS(cuStreamSynchronize, cuStreamSynchronize_ptsz, NULL, stream);
    stream = resolve_stream(current_context(__func__), stream);
    return fake_leave(&call, wait_for(__func__, NULL, stream));
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
    static atomic_uint ids;
    ENTER_AS(cuStreamBeginCapture_v2, cuStreamBeginCapture_v2_ptsz, NULL, stream, mode);
    CUcontext context = current_context(__func__);
    if (!stream || stream->capture)
        return fake_leave(&call, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    fake_lock();
    stream->capture = fake_allocate(sizeof *stream->capture);
    stream->capture->id = ++ids;
    context->captures++;
    fake_unlock();
    return fake_leave(&call, CUDA_SUCCESS);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    struct fake_call call = {CUPTI_CB_DOMAIN_DRIVER_API,
                             fake_switch("cig")          ? FAKE_END_CAPTURE_TO_CIG
                             : fake_switch("per_thread") ? CBID(cuStreamEndCapture_ptsz)
                                                         : CBID(cuStreamEndCapture),
                             __func__, .parameters = &(cuStreamEndCapture_params){stream, graph}};
    fake_enter(&call);
    CUcontext context = current_context(__func__);
    if (!stream || !stream->capture)
        return fake_leave(&call, CUDA_ERROR_ILLEGAL_STATE);
    fake_lock();
    *graph = stream->capture;
    stream->capture = NULL;
    context->captures--;
    fake_unlock();
    return fake_leave(&call, CUDA_SUCCESS);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *runnable, CUgraph graph,
                                     unsigned long long flags) {
    ENTER(cuGraphInstantiateWithFlags, runnable, graph, flags);
    *runnable = (CUgraphExec)graph;
    return fake_leave(&call, CUDA_SUCCESS);
}

CUresult cuGraphExecDestroy(CUgraphExec runnable) {
    (void)runnable;
    check_call(__func__);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    check_call(__func__);
    for (struct fake_work *node = graph->nodes, *next; node; node = next) {
        next = node->next;
        free(node);
    }
    free(graph);
    return CUDA_SUCCESS;
}
