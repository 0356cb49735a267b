#include "cuda/callbacks.h"

#include "base/text.h"
#include "cuda/activity.h"
#include "cuda/calls.h"
#include "cuda/faults.h"
#include "cuda/sampling/cubins.h"
#include "cuda/sampling/sampler.h"
#include "cuda/sampling/waits.h"
#include "cuda/session.h"
#include "gpu/stacks.h"
#include "gpu/tables.h"
#include "gpu/targets.h"
#include "gpu/tasks.h"

#include <string.h>

#define LONGEST_CALL_NS INT64_C(2000000000)

/* A call of the runtime leads to calls of the driver. The outermost is the one that was written. */
static _Thread_local struct {
    unsigned depth;
    bool in_region;
    bool has_origin;
    bool task_waits;
    struct origin origin;
    uint32_t node; /* Where the cursor was before the outermost call. */

    unsigned launch_depth; /* Of the launch that is under way in `context`, or 0. */
    struct context *context;
    const struct target *target;
    uint64_t ticket; /* Of the target's phase, or 0. */
} call_state;

static uint32_t calls_under_way; /* Outermost ones, on all threads. */

static void note_origin(const struct call *call, const CUpti_CallbackData *data) {
    static uint64_t launches;
    struct origin *origin = &call_state.origin;
    if (!call_state.has_origin) {
        *origin = (struct origin){call_state.node, current_generation(),
                                  .launched_ns = clock_ns(CLOCK_MONOTONIC)};
        if (takt_is_enabled()) {
            const char *kernel = call->traits & CALL_IS_KERNEL ? data->symbolName : NULL;
            stacks_find(origin, kernel ? key_of(kernel, strlen(kernel)) : (uintptr_t)call);
            origin->arrow = ARROW_ID(ARROW_LAUNCH, FETCH_ADD(launches, 1) + 1);
            takt_adapter_arrow(origin->arrow, true);
            /* A launch that is captured runs nothing. */
            call_state.task_waits =
                !contexts_capturing() && tasks_launch(origin->arrow, call->traits & CALL_IS_KERNEL);
        }
    }
    call_state.has_origin = true;
    origins_put(data->correlationId, origin);
}

static void launch_begins(const struct call *call, const CUpti_CallbackData *data) {
    struct context *context = call_state.launch_depth ? NULL : contexts_add(data->context);
    if (!context)
        return;
    call_state.launch_depth = call_state.depth;
    call_state.context = context;
    call_state.target = call->traits & CALL_IS_KERNEL ? targets_find(data->symbolName) : NULL;
    /* The wait keeps earlier kernels out of the phase's time. It is refused during a capture. */
    enum wait_result waited = call_state.target && takt_is_enabled() && !takt_sample_is_active()
                                  ? waits_for(context)
                                  : WAIT_PUT_OFF;
    call_state.ticket = waited == WAIT_DONE ? targets_open(call_state.target) : 0;
    if (!sampler_launch_begins(context, call->traits & CALL_IS_KERNEL) || waited == WAIT_GIVEN_UP)
        takt_adapter_incidents(INCIDENT_GPU_UNSAMPLED, 1, NULL);
}

/* The runtime's results are as wide, and 0 is its success too. */
static CUresult result_of(const CUpti_CallbackData *data) {
    return data->functionReturnValue ? *(const CUresult *)data->functionReturnValue : CUDA_SUCCESS;
}

static void launch_ends(const CUpti_CallbackData *data) {
    call_state.launch_depth = 0;
    sampler_launch_ends(call_state.context);
    if (!call_state.ticket)
        return;
    bool ran = result_of(data) == CUDA_SUCCESS;
    if (ran)
        waits_for(call_state.context);
    targets_close(call_state.target, call_state.ticket, ran);
    sampler_settle(call_state.context, true);
}

static void settle(CUcontext handle, bool waits) {
    struct context *context = contexts_find(handle);
    if (context) {
        sampler_settle(context, waits);
        sampler_drain(context, false);
    }
}

static bool is_for_the_device(const struct call *call, const void *parameters) {
    const cuGraphInstantiateWithFlags_params *plain = parameters;
    const cuGraphInstantiateWithParams_params *more = parameters;
    uint64_t flags = call->traits & CALL_INSTANTIATES_BY_FLAGS ? plain->flags
                     : call->traits & CALL_INSTANTIATES_BY_PARAMETERS && more->instantiateParams
                         ? more->instantiateParams->flags
                         : 0;
    return flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH;
}

static void under_control(void (*step)(void)) {
    if (control_take()) {
        step();
        control_release();
    }
}

static void call_begins(const struct call *call, const CUpti_CallbackData *data) {
    if (call->traits & CALL_SUBMITS)
        session_note_work(data->context);
    if (!call_state.depth++) {
        ORDERED_STEP(calls_under_way, 1);
        call_state.node = takt_adapter_node();
        call_state.has_origin = call_state.task_waits = false;
        call_state.in_region = call->traits & CALL_BLOCKS && takt_is_enabled();
        if (call_state.in_region)
            takt_begin(call->name);
    }
    if (call->traits & CALL_SUBMITS)
        note_origin(call, data);
    if (call->traits & CALL_LAUNCHES)
        launch_begins(call, data);
    if (call->traits & CALL_BEGINS_CAPTURE) {
        settle(data->context, true);
        contexts_capture_begins();
    }
    if (call->traits & CALL_TEARS_DOWN)
        activity_flush_finished();
    if (is_for_the_device(call, data->functionParams))
        under_control(activity_enable_whole_graphs);
}

/* Any other failure ends the capture all the same. */
static bool leaves_capture_alone(CUresult result) {
    return result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_INVALID_HANDLE ||
           result == CUDA_ERROR_ILLEGAL_STATE || result == CUDA_ERROR_STREAM_CAPTURE_UNMATCHED ||
           result == CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
}

static void call_ends(const struct call *call, const CUpti_CallbackData *data) {
    if (!call_state.depth) /* It began before the adapter was listening. */
        return;
    if (call_state.launch_depth == call_state.depth)
        launch_ends(data);
    if ((call->traits & CALL_BEGINS_CAPTURE && result_of(data) != CUDA_SUCCESS) ||
        (call->traits & CALL_ENDS_CAPTURE && !leaves_capture_alone(result_of(data))))
        contexts_capture_ends();
    if (call->traits & CALL_SYNCHRONISES) /* Perhaps for one stream, while others go on. */
        settle(data->context, false);
    if (--call_state.depth)
        return;
    if (call_state.task_waits && result_of(data) != CUDA_SUCCESS)
        tasks_failed(call_state.origin.arrow, result_of(data));
    if (call_state.in_region)
        takt_end(call->name);
    ORDERED_STEP(calls_under_way, -1);
}

/* New code may take the addresses of code that has been unloaded, so samples must not straddle. */
static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data) {
    static bool ever_unloaded;
    struct context *context = contexts_find(data->context);
    const CUpti_ModuleResourceData *module = data->resourceDescriptor;
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && module)
        cubins_keep(module->pCubin, module->cubinSize);
    if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        STORE(ever_unloaded, true);
    if (context && id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        sampler_forget(context);
    else if (context && LOAD(ever_unloaded))
        sampler_drain(context, true);
}

static void on_state(CUpti_CallbackId id, const CUpti_StateData *data) {
    static bool warned;
    if (id == CUPTI_CBID_STATE_ERROR)
        fault_report("GPU: ", data->notification.result);
    if (id != CUPTI_CBID_STATE_FATAL_ERROR || !first_time(&warned))
        return;
    library_abandon();
    char problem[PROBLEM_SIZE];
    char shown[160];
    const char *message = data->notification.message;
    fault_describe(data->notification.result, problem);
    takt_adapter_warn("GPU: CUPTI has shut itself down (%s), so later work is not recorded: %s",
                      text_escape(message ? message : "fatal error", shown, sizeof shown), problem);
    /* It may never report the end of the call that this thread is in. */
    if (call_state.depth && call_state.in_region)
        takt_end(NULL);
    if (call_state.launch_depth) {
        sampler_launch_ends(call_state.context);
        takt_adapter_phase_close(call_state.ticket);
    }
    call_state.depth = 0;
}

static void on_call(const struct call *call, const CUpti_CallbackData *data) {
    if (call && data->callbackSite == CUPTI_API_EXIT)
        call_ends(call, data);
    else if (call && !library_abandoned())
        call_begins(call, data);
}

void CUPTIAPI callbacks_hear(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *data) {
    (void)unused;
    if (!session_is_on() || !data)
        return;
    bool is_programs = own_begin();
    if (domain == CUPTI_CB_DOMAIN_STATE)
        on_state(id, data);
    if (!is_programs)
        return;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED)
        under_control(activity_enable_migrations);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        on_call(calls_find(domain, id), data);
    own_end();
}

CUptiResult callbacks_enable(void) {
    static const CUpti_CallbackId resources[] = {
        CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING};
    const struct settings *settings = takt_adapter_settings();
    bool samples = cupti.can_sample && settings && settings->gpu_sample != SAMPLE_OFF;
    if (samples)
        cubins_set_up();
    cupti.EnableDomain(1, cupti.subscriber, CUPTI_CB_DOMAIN_STATE); /* Old versions lack it. */
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; result == CUPTI_SUCCESS && i < (samples ? COUNT_OF(resources) : 2); i++)
        result = cupti.EnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE, resources[i]);
    return result == CUPTI_SUCCESS ? calls_enable() : result;
}

void callbacks_await_calls(void) {
    await_zero(&calls_under_way, LONGEST_CALL_NS);
}
