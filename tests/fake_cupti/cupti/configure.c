/* Stall reasons, and the attributes of PC sampling. */
#include "sampler.h"

#include <stdio.h>

#define ATTRIBUTE(name) CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name

static const char *const hopper[PLAIN_REASONS] = {"barrier",
                                                  "branch_resolving",
                                                  "dispatch_stall",
                                                  "drain",
                                                  "imc_miss",
                                                  "lg_throttle",
                                                  "long_scoreboard",
                                                  "math_pipe_throttle",
                                                  "membar",
                                                  "mio_throttle",
                                                  "misc",
                                                  "no_instructions",
                                                  "not_selected",
                                                  "selected",
                                                  "short_scoreboard",
                                                  "sleeping",
                                                  "tex_throttle",
                                                  "wait",
                                                  "warpgroup_arrive"};

/* The other table runs backwards, has a reason that no GPU has, and puts each twin first. */
static bool other_table(void) {
    return fake_switch("other_reasons");
}

uint32_t reason_count(void) {
    return (uint32_t)fake_number("reasons", 2 + 2 * (PLAIN_REASONS + (uint32_t)other_table()));
}

static const char *reason_stem(uint32_t index) {
    uint32_t pair = index / 2 - 1;
    if (!other_table())
        return hopper[pair];
    return pair ? hopper[PLAIN_REASONS - pair] : "novel";
}

bool reason_is_twin(uint32_t index) {
    return (index & 1) != other_table();
}

uint32_t reason_twin(uint32_t index) {
    return index ^ 1;
}

uint32_t reason_index(const char *name) {
    for (uint32_t index = 2; index < reason_count(); index++)
        if (!reason_is_twin(index) && !strcmp(reason_stem(index), name))
            return index;
    return 0;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *call) {
    CONTROL_CALL();
    LOCKED();
    SAMPLER(CUpti_PCSamplingGetNumStallReasonsParams, call);
    *call->numStallReasons = reason_count();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *call) {
    CONTROL_CALL();
    LOCKED();
    SAMPLER(CUpti_PCSamplingGetStallReasonsParams, call);
    if (!call->numStallReasons || call->numStallReasons != reason_count())
        fake_breach("attribute", "%zu stall reasons were asked for", call->numStallReasons);
    for (uint32_t i = 0; i < call->numStallReasons; i++) {
        /* 11 shares no factor with either table's size, so this is a shuffle. */
        uint32_t index = call->stallReasonIndex[i] = (11 * i + 5) % reason_count();
        char *name = call->stallReasons[i];
        fake_poison(name, CUPTI_STALL_REASON_STRING_SIZE);
        if (index < 2)
            sprintf(name, "smsp__pcsamp_%s", index ? "samples_data_dropped" : "sample_count");
        else
            sprintf(name, "smsp__pcsamp_warps_issue_stalled_%s%s", reason_stem(index),
                    reason_is_twin(index) ? "_not_issued" : "");
    }
    return CUPTI_SUCCESS;
}

static bool select_reasons(struct sampler *sampler, size_t count, const uint32_t *indices) {
    sampler->unselected = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        if (indices[i] >= reason_count())
            return false;
        sampler->unselected &= ~(UINT64_C(1) << indices[i]);
    }
    return count > 0;
}

static bool set(struct sampler *sampler, const CUpti_PCSamplingConfigurationInfo *info) {
    const __typeof__(info->attributeData) *value = &info->attributeData;
    switch (info->attributeType) {
    case ATTRIBUTE(SAMPLING_PERIOD):
        sampler->period = value->samplingPeriodData.samplingPeriod;
        fake_count("period_set", sampler->period);
        return sampler->period >= 5 && sampler->period <= 31;
    case ATTRIBUTE(STALL_REASON):
        return select_reasons(sampler, value->stallReasonData.stallReasonCount,
                              value->stallReasonData.pStallReasonIndex);
    case ATTRIBUTE(SCRATCH_BUFFER_SIZE):
        return (sampler->scratch_size = value->scratchBufferSizeData.scratchBufferSize) > 0;
    case ATTRIBUTE(HARDWARE_BUFFER_SIZE):
        sampler->hardware_size = value->hardwareBufferSizeData.hardwareBufferSize;
        return fake_count("hardware_size_set", sampler->hardware_size) && sampler->hardware_size;
    case ATTRIBUTE(COLLECTION_MODE):
        sampler->mode = value->collectionModeData.collectionMode;
        return sampler->mode == CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS ||
               sampler->mode == CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED;
    case ATTRIBUTE(ENABLE_START_STOP_CONTROL):
        sampler->has_control = value->enableStartStopControlData.enableStartStopControl;
        return value->enableStartStopControlData.enableStartStopControl <= 1;
    case ATTRIBUTE(OUTPUT_DATA_FORMAT):
        return value->outputDataFormatData.outputDataFormat ==
               CUPTI_PC_SAMPLING_OUTPUT_DATA_FORMAT_PARSED;
    case ATTRIBUTE(SAMPLING_DATA_BUFFER):
        sampler->configured = value->samplingDataBufferData.samplingDataBuffer;
        check_buffer("the configured buffer", sampler->configured);
        sampler->configured->totalNumPcs = sampler->configured->remainingNumPcs = 0;
        return true;
    case ATTRIBUTE(WORKER_THREAD_PERIODIC_SLEEP_SPAN):
        sampler->sleep_span =
            value->workerThreadPeriodicSleepSpanData.workerThreadPeriodicSleepSpan;
        return true;
    default:
        return false;
    }
}

CUptiResult
cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *call) {
    CONTROL_CALL();
    LOCKED();
    struct sampler *sampler = SAMPLER(CUpti_PCSamplingConfigurationInfoParams, call);
    if (sampler->started)
        fake_breach("attribute", "a change of attributes while sampling is started");
    for (size_t i = 0; i < call->numAttributes; i++) {
        CUpti_PCSamplingConfigurationInfo *info = &call->pPCSamplingConfigurationInfo[i];
        /* One attribute may be refused though the call succeeds. */
        bool refused = fake_number("refuse_attribute", UINT64_MAX) == info->attributeType;
        info->attributeStatus = refused ? CUPTI_ERROR_INVALID_OPERATION : CUPTI_SUCCESS;
        if (!refused && !set(sampler, info))
            fake_breach("attribute", "a bad value for attribute %d", info->attributeType);
    }
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPCSamplingGetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *call) {
    CONTROL_CALL();
    LOCKED();
    const struct sampler *sampler = SAMPLER(CUpti_PCSamplingConfigurationInfoParams, call);
    for (size_t i = 0; i < call->numAttributes; i++) {
        CUpti_PCSamplingConfigurationInfo *info = &call->pPCSamplingConfigurationInfo[i];
        __typeof__(info->attributeData) *value = &info->attributeData;
        info->attributeStatus = CUPTI_SUCCESS;
        if (info->attributeType == ATTRIBUTE(SAMPLING_PERIOD))
            value->samplingPeriodData.samplingPeriod = sampler->period;
        else if (info->attributeType == ATTRIBUTE(SCRATCH_BUFFER_SIZE))
            value->scratchBufferSizeData.scratchBufferSize = sampler->scratch_size;
        else if (info->attributeType == ATTRIBUTE(HARDWARE_BUFFER_SIZE))
            value->hardwareBufferSizeData.hardwareBufferSize = sampler->hardware_size;
        else if (info->attributeType == ATTRIBUTE(COLLECTION_MODE))
            value->collectionModeData.collectionMode = sampler->mode;
        else if (info->attributeType == ATTRIBUTE(ENABLE_START_STOP_CONTROL))
            value->enableStartStopControlData.enableStartStopControl = sampler->has_control;
        else if (info->attributeType == ATTRIBUTE(WORKER_THREAD_PERIODIC_SLEEP_SPAN))
            value->workerThreadPeriodicSleepSpanData.workerThreadPeriodicSleepSpan =
                sampler->sleep_span;
        else
            fake_breach("attribute", "attribute %d cannot be read", info->attributeType);
    }
    return CUPTI_SUCCESS;
}
