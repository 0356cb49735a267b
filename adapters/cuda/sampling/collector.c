#include "cuda/sampling/collector.h"

#include "cuda/faults.h"

#include <stdlib.h>

#define ATTRIBUTE(name) CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name

/* Makes a call whose parameters are the usual three, and then any that are given. */
#define PARAMETERS(type, collector, ...)                                                           \
    &(CUpti_PCSampling##type##Params) {                                                            \
        CUpti_PCSampling##type##ParamsSize, NULL, (collector)->context, __VA_ARGS__                \
    }

enum {
    BATCH_PCS = 4096,
    MOST_ROUNDS = 65536,
    RANGES = 64,
    ALWAYS_SET = 4 /* How many attributes. */
};

struct buffer {
    CUpti_PCSamplingData data;
    CUpti_PCSamplingPCData pcs[BATCH_PCS];
    CUpti_PCSamplingStallReason stalls[BATCH_PCS][MOST_REASONS];
};

/* From a start to a stop. Its samples may come after a later one has begun. */
struct range {
    struct charge charge;
    bool wanted;
    bool has_id;
    uint64_t id;
};

struct collector {
    CUcontext context;
    bool started;
    CUptiResult fault;
    uint64_t period;
    struct unplaced latest; /* As CUPTI last gave them. */
    uint64_t range_count;
    struct range ranges[RANGES]; /* The latest ones, in a ring. */
    struct reasons reasons;
    struct buffer parked; /* CUPTI fills this one by itself, and GetData moves it to the other. */
    struct buffer taken;
};

static void prepare(struct buffer *buffer) {
    buffer->data = (CUpti_PCSamplingData){sizeof buffer->data, BATCH_PCS, .pPcData = buffer->pcs};
    for (size_t i = 0; i < BATCH_PCS; i++)
        buffer->pcs[i] =
            (CUpti_PCSamplingPCData){sizeof *buffer->pcs, .stallReason = buffer->stalls[i]};
}

static CUptiResult list_reasons(struct collector *collector) {
    struct reasons *reasons = &collector->reasons;
    CUptiResult result = cupti.PCSamplingGetNumStallReasons(
        PARAMETERS(GetNumStallReasons, collector, &reasons->count));
    if (result != CUPTI_SUCCESS)
        return result;
    if (!reasons->count || reasons->count > MOST_REASONS)
        return reasons->count ? CUPTI_ERROR_MAX_LIMIT_REACHED : FAULT_NO_REASONS;
    char *names[MOST_REASONS];
    for (size_t i = 0; i < MOST_REASONS; i++)
        names[i] = reasons->names[i];
    result = cupti.PCSamplingGetStallReasons(
        PARAMETERS(GetStallReasons, collector, reasons->count, reasons->indices, names));
    for (size_t i = 0; i < reasons->count; i++)
        names[i][CUPTI_STALL_REASON_STRING_SIZE - 1] = 0;
    return result;
}

static CUptiResult configure(struct collector *collector) {
    const struct settings *settings = takt_adapter_settings();
    CUpti_PCSamplingCollectionMode mode = settings && settings->gpu_sample_serial
                                              ? CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED
                                              : CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS;
    CUpti_PCSamplingConfigurationInfo list[ALWAYS_SET + 2] = {
        {ATTRIBUTE(STALL_REASON),
         .attributeData.stallReasonData = {collector->reasons.count, collector->reasons.indices}},
        {ATTRIBUTE(COLLECTION_MODE), .attributeData.collectionModeData = {mode}},
        {ATTRIBUTE(ENABLE_START_STOP_CONTROL), .attributeData.enableStartStopControlData = {1}},
        {ATTRIBUTE(SAMPLING_DATA_BUFFER),
         .attributeData.samplingDataBufferData = {&collector->parked.data}},
    };
    size_t count = ALWAYS_SET;
    /* Setting either of these at all has been seen to stop sampling on some GPUs. */
    if (settings && settings->gpu_sample_period)
        list[count++] = (CUpti_PCSamplingConfigurationInfo){
            ATTRIBUTE(SAMPLING_PERIOD),
            .attributeData.samplingPeriodData = {(uint32_t)settings->gpu_sample_period}};
    if (settings && settings->gpu_sample_buffer)
        list[count++] = (CUpti_PCSamplingConfigurationInfo){
            ATTRIBUTE(HARDWARE_BUFFER_SIZE),
            .attributeData.hardwareBufferSizeData = {(size_t)settings->gpu_sample_buffer}};
    CUptiResult result = cupti.PCSamplingSetConfigurationAttribute(
        PARAMETERS(ConfigurationInfo, collector, count, list));
    for (size_t i = 0; i < count; i++) {
        CUptiResult status = list[i].attributeStatus;
        if (i >= ALWAYS_SET &&
            (status == CUPTI_ERROR_INVALID_OPERATION || status == CUPTI_ERROR_INVALID_PARAMETER))
            return FAULT_BAD_SETTING;
        result = result == CUPTI_SUCCESS ? status : result;
    }
    return result;
}

static uint64_t period_of(struct collector *collector) {
    CUpti_PCSamplingConfigurationInfo asked = {.attributeType = ATTRIBUTE(SAMPLING_PERIOD)};
    CUptiResult result = cupti.PCSamplingGetConfigurationAttribute(
        PARAMETERS(ConfigurationInfo, collector, 1, &asked));
    uint32_t power = asked.attributeData.samplingPeriodData.samplingPeriod;
    return result == CUPTI_SUCCESS && power && power < 32 ? UINT64_C(1) << power : 0;
}

/* CUPTI may still write to the buffer of a context that it has not let go of. */
static void release(struct collector *collector, bool disabled) {
    static struct collector *volatile in_use;
    if (disabled)
        free(collector);
    else
        in_use = collector;
    (void)in_use;
}

static bool disable(struct collector *collector) {
    return !library_abandoned() &&
           cupti.PCSamplingDisable(PARAMETERS(Disable, collector, )) == CUPTI_SUCCESS;
}

struct collector *collector_open(CUcontext context, CUptiResult *result) {
    /* Memory comes first: a large allocation after Enable has been seen to spoil configuring. */
    struct collector *collector = cupti.can_sample ? calloc(1, sizeof *collector) : NULL;
    *result = cupti.can_sample ? CUPTI_ERROR_OUT_OF_MEMORY : FAULT_TOO_OLD;
    if (!collector)
        return NULL;
    collector->context = context;
    prepare(&collector->parked);
    prepare(&collector->taken);
    *result = cupti.PCSamplingEnable(PARAMETERS(Enable, collector, ));
    bool enabled = *result == CUPTI_SUCCESS;
    if (*result == CUPTI_ERROR_NOT_COMPATIBLE && cupti.version == OLDEST_TO_SAMPLE)
        *result = FAULT_TOO_OLD;
    if (enabled && (*result = list_reasons(collector)) == CUPTI_SUCCESS &&
        (*result = configure(collector)) == CUPTI_SUCCESS) {
        collector->period = period_of(collector);
        return collector;
    }
    release(collector, !enabled || disable(collector));
    return NULL;
}

static struct range *range_before(struct collector *collector, uint64_t age) {
    return &collector->ranges[(collector->range_count - 1 - age) % RANGES];
}

/* CUPTI does not say which id a start was given, only that ids differ. They rise, so a new one
 * belongs to the latest range without one that lies between its neighbours. */
static struct range *range_with(struct collector *collector, uint64_t id) {
    struct range *likeliest = NULL;
    bool passed = false;
    for (uint64_t age = 0; age < MIN(collector->range_count, RANGES); age++) {
        struct range *range = range_before(collector, age);
        if (range->has_id && range->id == id)
            return range;
        passed |= range->has_id && range->id < id;
        if (!passed && (range->has_id || !likeliest))
            likeliest = range->has_id ? NULL : range;
    }
    likeliest = likeliest ? likeliest : range_before(collector, 0);
    likeliest->has_id = true;
    likeliest->id = id;
    return likeliest;
}

static const struct charge *charge_of(const struct range *range) {
    return range->wanted ? &range->charge : NULL;
}

static void take(struct collector *collector, const CUpti_PCSamplingData *batch) {
    bool empty = !batch->totalNumPcs && !batch->totalSamples;
    /* Even an empty batch may tell the id, for samples that are still to come. */
    const struct range *range =
        empty && !batch->rangeId ? NULL : range_with(collector, batch->rangeId);
    if (empty)
        return;
    const struct charge *charge = charge_of(range);
    uint64_t placed = samples_add(batch, &collector->reasons, charge);
    struct unplaced given = {batch->droppedSamples, batch->nonUsrKernelsTotalSamples, 0};
    struct unplaced own = given;
    /* The total is of this batch alone. If these two exceed their part of it, they are running
     * totals, as some versions give them. */
    if (placed + given.dropped + given.non_user > batch->totalSamples &&
        given.dropped >= collector->latest.dropped &&
        given.non_user >= collector->latest.non_user) {
        own.dropped -= collector->latest.dropped;
        own.non_user -= collector->latest.non_user;
    }
    collector->latest = given;
    samples_add_unplaced(own, charge);
}

static void note_fault(struct collector *collector, CUptiResult result) {
    static bool warned;
    collector->fault = result;
    if (result != CUPTI_ERROR_OUT_OF_MEMORY)
        return;
    samples_add_unplaced((struct unplaced){.overflows = 1}, charge_of(range_before(collector, 0)));
    if (first_time(&warned))
        takt_adapter_warn(
            "GPU: samples were lost, as the hardware buffer was full (CUPTI error 8); "
            "raise --gpu-sample-period or --gpu-sample-buffer");
}

void collector_drain(struct collector *collector) {
    CUpti_PCSamplingData *batch = &collector->taken.data;
    const CUpti_PCSamplingData *parked = &collector->parked.data;
    for (int round = 0, empty_rounds = 0; round < MOST_ROUNDS && empty_rounds < 2; round++) {
        if (!collector->range_count || collector->fault != CUPTI_SUCCESS || library_abandoned())
            return;
        *batch = (CUpti_PCSamplingData){sizeof *batch, BATCH_PCS, .pPcData = collector->taken.pcs};
        CUptiResult result = cupti.PCSamplingGetData(PARAMETERS(GetData, collector, batch));
        if (result != CUPTI_SUCCESS || batch->hardwareBufferFull) {
            note_fault(collector, result == CUPTI_SUCCESS ? CUPTI_ERROR_OUT_OF_MEMORY : result);
            return;
        }
        take(collector, batch);
        /* A batch of an earlier range leaves the latest one's id still to be learnt. */
        if (!batch->remainingNumPcs && !parked->totalNumPcs && !parked->remainingNumPcs &&
            (!batch->totalNumPcs || range_before(collector, 0)->has_id))
            return;
        empty_rounds = batch->totalNumPcs ? 0 : empty_rounds + 1;
    }
}

CUptiResult collector_begin(struct collector *collector, uint32_t generation, uint32_t phase) {
    if (!collector->started) {
        CUptiResult result = cupti.PCSamplingStart(PARAMETERS(Start, collector, ));
        if (result != CUPTI_SUCCESS)
            return result;
        collector->started = true;
        collector->range_count++;
        range_before(collector, 0)->has_id = false;
    }
    struct range *range = range_before(collector, 0);
    range->charge = (struct charge){generation, phase, collector->period};
    range->wanted = true;
    return CUPTI_SUCCESS;
}

/* Where Stop is refused the range runs on, and only the drains tell its phases apart. */
void collector_end(struct collector *collector) {
    static bool warned;
    CUptiResult result = collector->started && !library_abandoned()
                             ? cupti.PCSamplingStop(PARAMETERS(Stop, collector, ))
                             : CUPTI_SUCCESS;
    collector->started = result != CUPTI_SUCCESS;
    collector_drain(collector);
    if (!collector->started)
        return;
    range_before(collector, 0)->wanted = false;
    if (collector->fault == CUPTI_SUCCESS && first_time(&warned))
        takt_adapter_warn(
            "GPU: sampling would not stop (CUPTI error %d), so it runs between phases "
            "too, and a phase may lose its last samples; " GPU_IS_SHARED
            ", or else try a newer CUPTI",
            (int)result);
}

void collector_disown(struct collector *collector) {
    collector_drain(collector);
    if (collector->started)
        range_before(collector, 0)->wanted = false;
}

CUptiResult collector_fault(const struct collector *collector) {
    return collector->fault;
}

bool collector_close(struct collector *collector) {
    collector_end(collector);
    bool disabled = disable(collector);
    if (disabled && collector->range_count && collector->parked.data.totalNumPcs)
        take(collector, &collector->parked.data);
    release(collector, disabled);
    return disabled;
}
