/* PC sampling: the order in which its calls may come. */
#include "sampler.h"

enum {
    PARKED = 2,
    FIRST_WITH_TRACING = 26
};

static struct sampler samplers[FAKE_DEVICES];
static const char unloading[] = "a module was unloaded";

static struct sampler *device_sampler(const char *call, size_t size, size_t wanted,
                                      const void *private, CUcontext context) {
    if (size != wanted || private)
        fake_breach("size", "%s with a size of %zu and pPriv %p", call, size, private);
    check_context(call, context);
    return &samplers[context->device];
}

struct sampler *find_sampler(const char *call, size_t size, size_t wanted, const void *private,
                             CUcontext context) {
    struct sampler *sampler = device_sampler(call, size, wanted, private, context);
    if (sampler->context != context)
        fake_breach("order", "%s before Enable", call);
    if (sampler->configured) {
        check_buffer("the configured buffer", sampler->configured);
        if (sampler->parked && sampler->configured->totalNumPcs != sampler->parked)
            fake_breach("drain", "the configured buffer was cleared");
    }
    return sampler;
}

static bool sampling(const struct sampler *sampler) {
    return sampler->context && (sampler->started || !sampler->has_control);
}

static bool serialised(const struct sampler *sampler) {
    return sampler->mode == CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED;
}

/* A tool whose GetData fails cannot be blamed for what it leaves. */
static void check_drained(const struct sampler *sampler, const char *when) {
    if (sampler->owes_drain && !fake_switch("cuptiPCSamplingGetData"))
        fake_breach("drain", "%s, with no full drain since %s", when, sampler->owes_drain);
}

static void decode_late(struct sampler *sampler) {
    for (struct sample *sample = sampler->samples; sample; sample = sample->next)
        sample->late = false;
}

static void release(struct sampler *sampler) {
    decode_late(sampler);
    samples_forget(sampler, SIZE_MAX);
    *sampler = (struct sampler){.range = sampler->range};
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *call) {
    CONTROL_CALL();
    LOCKED();
    struct sampler *sampler = device_sampler(__func__, call->size, CUpti_PCSamplingEnableParamsSize,
                                             call->pPriv, call->ctx);
    if (sampler->context)
        fake_breach("order", "Enable while %s context of the device is enabled",
                    sampler->context == call->ctx ? "this" : "another");
    uint64_t version = fake_number("version", CUPTI_API_VERSION);
    if (version < 22)
        fake_breach("version", "sampling with a CUPTI whose records have another layout");
    if (version < FIRST_WITH_TRACING && activity_traces_kernels())
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (fake_switch("enable_ends_tracing"))
        activity_stop_kernels();
    *sampler = (struct sampler){.context = call->ctx,
                                .period = 11,
                                .sleep_span = 100,
                                .scratch_size = 1 << 20,
                                .hardware_size = 512 << 20,
                                .mode = CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS,
                                .range = sampler->range};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams *call) {
    CONTROL_CALL();
    LOCKED();
    struct sampler *sampler = SAMPLER(CUpti_PCSamplingStartParams, call);
    if (!sampler->has_control || !sampler->configured)
        fake_breach("order", "Start with no %s", sampler->configured ? "control" : "data buffer");
    if (sampler->started)
        fake_breach("order", "Start while started");
    check_drained(sampler, "Start");
    if (fake_switch("late"))
        decode_late(sampler);
    sampler->started = true;
    sampler->stop_failed = false;
    sampler->range += 3;
    return CUPTI_SUCCESS;
}

static CUptiResult stop(CUpti_PCSamplingStopParams *call, CUptiResult fault) {
    LOCKED();
    struct sampler *sampler = SAMPLER(CUpti_PCSamplingStopParams, call);
    if (!sampler->started)
        fake_breach("order", "Stop while not started");
    if (fake_switch("stop_deadlocks") && fake_others_launching())
        fake_breach("deadlock", "Stop while another thread is in a launch");
    if (!fault && fake_switch("stop_fails_in_callbacks") && fake_inside != IN_NOTHING)
        fault = CUPTI_ERROR_UNKNOWN;
    if ((sampler->stop_failed = fault))
        return fault;
    sampler->started = false;
    sampler->owes_drain = "Stop";
    if (fake_count("ranges", 1) == fake_number("overflow", 0))
        sampler->stuck = true;
    if (sampler->stuck)
        samples_forget(sampler, SIZE_MAX);
    struct sample *last = sampler->samples;
    while (last && last->next)
        last = last->next;
    if (last && last->range == sampler->range && (fake_switch("late") || fake_switch("last")))
        last->late = true;
    sampler->parked = samples_write(sampler, sampler->configured, PARKED);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams *call) {
    __attribute__((cleanup(end_control))) CUptiResult fault = begin_control(__func__);
    return finalised() || fake_switch("everything") ? fault : stop(call, fault);
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *call) {
    CONTROL_CALL();
    LOCKED();
    struct sampler *sampler = SAMPLER(CUpti_PCSamplingGetDataParams, call);
    CUpti_PCSamplingData *data = call->pcSamplingData, *configured = sampler->configured;
    check_buffer("GetData's buffer", data);
    if (!configured)
        fake_breach("order", "GetData with no configured buffer");
    /* With one buffer, the tool has to read what was parked there before it asks for more. */
    if (data == configured)
        samples_forget(sampler, sampler->parked);
    if (sampler->stuck)
        samples_forget(sampler, SIZE_MAX);
    samples_forget(sampler, samples_write(sampler, data, fake_number("batch", SIZE_MAX)));
    samples_add_unplaced(sampler, data);
    size_t left = samples_ready(sampler);
    sampler->parked = data == configured ? 0 : samples_write(sampler, configured, PARKED);
    if (!left)
        sampler->owes_drain = NULL;
    return sampler->stuck ? CUPTI_ERROR_OUT_OF_MEMORY : CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *call) {
    CONTROL_CALL();
    LOCKED();
    struct sampler *sampler = SAMPLER(CUpti_PCSamplingDisableParams, call);
    if (sampler->started && !sampler->stop_failed)
        fake_breach("order", "Disable while started");
    check_drained(sampler, "Disable");
    decode_late(sampler);
    if (sampler->configured) {
        size_t kept = samples_write(sampler, sampler->configured, SIZE_MAX);
        samples_add_unplaced(sampler, sampler->configured);
        sampler->configured->remainingNumPcs = 0;
        fake_count("pcs_discarded", samples_ready(sampler) - kept);
    }
    release(sampler);
    return CUPTI_SUCCESS;
}

bool sampling_started(void) {
    return sampling(&samplers[0]) || sampling(&samplers[1]);
}

void sampling_launching(const struct fake_work *work) {
    LOCKED();
    struct sampler *sampler = &samplers[work->context->device];
    if (!work->function || sampler->context != work->context || !sampling(sampler))
        return;
    if (!sampler->configured)
        fake_breach("order", "a kernel is sampled with no data buffer");
    if (serialised(sampler) && !work->graph) {
        check_drained(sampler, "another kernel");
        sampler->owes_drain = "the last serialised kernel";
    }
}

void sampling_ran(const struct fake_work *work) {
    struct sampler *sampler = &samplers[work->context->device];
    if (!work->function || sampler->context != work->context || !sampling(sampler))
        return;
    if (!serialised(sampler))
        samples_take(sampler, work, 0);
    else if (!work->graph)
        samples_take(sampler, work, work->correlation);
}

/* An unloaded module's addresses may be given to the next one. */
void sampling_loading(CUmodule module, bool load) {
    struct sampler *sampler = &samplers[module->context->device];
    if (sampler->context != module->context)
        return;
    for (const struct sample *sample = sampler->samples; sample; sample = sample->next)
        if (!load && !sample->late && sample->function->module == module)
            sampler->owes_drain = unloading;
    if (load && sampler->owes_drain == unloading)
        check_drained(sampler, "a module was loaded");
}

static void check_left_clean(const struct sampler *sampler, const char *rule, const char *when) {
    if (sampler->started && !sampler->stop_failed)
        fake_breach(rule, "%s while sampling is started", when);
    check_drained(sampler, when);
}

void sampling_gone(CUcontext context) {
    struct sampler *sampler = &samplers[context->device];
    if (sampler->context != context)
        return;
    if (!finalised())
        check_left_clean(sampler, "context", "a context was destroyed");
    release(sampler);
}

void sampling_exiting(void) {
    for (int device = 0; device < FAKE_DEVICES; device++)
        check_left_clean(&samplers[device], "exit", "the program ended");
}
