/* The least that a program needs to trace and sample with CUPTI by itself. */
#pragma once

#include "device.h"

#include <cupti.h>
#include <cupti_pcsampling.h>

enum {
    MOST_PCS = 1024,
    MOST_REASONS = 128
};

#define ATTRIBUTE(name) CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name

/* A call of PC sampling on the context. Any further arguments are the rest of its parameters. */
#define SAMPLING(call, ...) SAMPLING_WITH(call, call, __VA_ARGS__)
#define SAMPLING_WITH(call, type, ...)                                                             \
    cuptiPCSampling##call(&(CUpti_PCSampling##type##Params){                                       \
        .size = CUpti_PCSampling##type##ParamsSize, .ctx = context, __VA_ARGS__})

#define CONFIGURATION(verb, info)                                                                  \
    SAMPLING_WITH(verb##ConfigurationAttribute, ConfigurationInfo, .numAttributes = 1,             \
                  .pPCSamplingConfigurationInfo = (info))

struct buffer {
    CUpti_PCSamplingData data;
    CUpti_PCSamplingPCData pcs[MOST_PCS];
    CUpti_PCSamplingStallReason reasons[MOST_PCS][MOST_REASONS];
};

static struct buffer configured, second;

static inline void prepare(struct buffer *buffer) {
    buffer->data = (CUpti_PCSamplingData){sizeof buffer->data, MOST_PCS, .pPcData = buffer->pcs};
    for (int i = 0; i < MOST_PCS; i++)
        buffer->pcs[i] =
            (CUpti_PCSamplingPCData){sizeof buffer->pcs[i], .stallReason = buffer->reasons[i]};
}

static inline CUptiResult set_attribute(CUpti_PCSamplingConfigurationInfo info) {
    CUptiResult result = CONFIGURATION(Set, &info);
    return result ? result : info.attributeStatus;
}

#define SET(name, member, value)                                                                   \
    set_attribute(                                                                                 \
        (CUpti_PCSamplingConfigurationInfo){ATTRIBUTE(name), .attributeData.member = {value}})

/* Follows Enable. Sampling then waits for Start. */
static inline CUptiResult configure(void) {
    size_t reasons = 0;
    prepare(&configured);
    prepare(&second);
    CUptiResult result = SAMPLING(GetNumStallReasons, .numStallReasons = &reasons);
    if (!result && (!reasons || reasons > MOST_REASONS))
        result = CUPTI_ERROR_NOT_COMPATIBLE;
    if (!result)
        result = SET(SAMPLING_DATA_BUFFER, samplingDataBufferData, &configured.data);
    return result ? result : SET(ENABLE_START_STOP_CONTROL, enableStartStopControlData, 1);
}

struct drained {
    CUptiResult result;
    uint64_t samples, pcs;
    uint64_t crc;      /* Of the last instruction. */
    uint64_t unplaced; /* The dropped and non-user samples that the last batch gave. */
};

static inline struct drained drain(void) {
    struct drained sum = {0};
    const CUpti_PCSamplingData *data = &second.data;
    for (int round = 0; round < 1000; round++) {
        if ((sum.result = SAMPLING(GetData, .pcSamplingData = &second.data)))
            break;
        sum.samples += data->totalSamples;
        sum.pcs += data->totalNumPcs;
        sum.unplaced = data->droppedSamples + data->nonUsrKernelsTotalSamples;
        if (data->totalNumPcs)
            sum.crc = second.pcs[data->totalNumPcs - 1].cubinCrc;
        if (!data->remainingNumPcs && !configured.data.totalNumPcs &&
            !configured.data.remainingNumPcs)
            break;
    }
    return sum;
}

static _Atomic int kernel_records;

static inline void buffer_wanted(uint8_t **buffer, size_t *size, size_t *most) {
    *buffer = malloc(*size = 1 << 20);
    *most = 0;
}

static inline void buffer_done(CUcontext owner, uint32_t stream_id, uint8_t *buffer, size_t size,
                               size_t used) {
    (void)owner, (void)stream_id, (void)size;
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer, used, &record);)
        kernel_records += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    free(buffer);
}

static inline CUptiResult trace_kernels(void) {
    CUptiResult result = cuptiActivityRegisterCallbacks(buffer_wanted, buffer_done);
    return result ? result : cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

/* Has `callback` called on both sides of every launch. */
static inline CUptiResult watch_launches(CUpti_CallbackFunc callback,
                                         CUpti_SubscriberHandle *subscriber) {
    CUptiResult result = cuptiSubscribe(subscriber, callback, NULL);
    return result ? result
                  : cuptiEnableCallback(1, *subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                        CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
}
