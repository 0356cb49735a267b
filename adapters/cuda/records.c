#include "cuda/records.h"

#define UNNAMED "(unnamed)"

/* A CUDA array lives on the device. */
static const char *copy_name(uint8_t kind) {
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return "copy host to device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return "copy device to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
        return "copy device to device";
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return "copy host to host";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return "copy peer to peer";
    default:
        return "copy";
    }
}

#define WORK_OF(record, its_kind, its_name, ...)                                                   \
    ((struct work){its_kind, its_name, .start = (record)->start, (record)->end,                    \
                   (record)->deviceId, (uint32_t)(record)->streamId, __VA_ARGS__})
#define LAUNCHED(record) .correlation = (record)->correlationId, .in_graph = (record)->graphId != 0

static bool decode_migration(const CUpti_ActivityUnifiedMemoryCounter2 *record, struct work *work) {
    const char *name = record->counterKind == MIGRATION(HTOD)   ? "migration host to device"
                       : record->counterKind == MIGRATION(DTOH) ? "migration device to host"
                       : record->counterKind == MIGRATION(DTOD) ? "migration peer to peer"
                                                                : NULL;
    *work = (struct work){
        GPU_COPY,         name,
        record->value,    record->start,
        record->end,      record->counterKind == MIGRATION(DTOH) ? record->srcId : record->dstId,
        record->streamId, .is_unlaunched = true};
    return name;
}

/* These are the layouts of CUDA 12.0. Later versions add to their ends. */
bool record_decode(const CUpti_Activity *record, struct work *work) {
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityCdpKernel *child = (const void *)record;
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemcpyPtoP4 *peer = (const void *)record;
    const CUpti_ActivityMemset4 *fill = (const void *)record;
    const CUpti_ActivityGraphTrace *graph = (const void *)record;
    const CUpti_ActivityDeviceGraphTrace *device_graph = (const void *)record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        *work =
            WORK_OF(kernel, GPU_KERNEL, kernel->name ? kernel->name : UNNAMED, LAUNCHED(kernel));
        return true;
    case CUPTI_ACTIVITY_KIND_CDP_KERNEL:
        *work = WORK_OF(child, GPU_KERNEL, child->name ? child->name : UNNAMED,
                        .correlation = child->correlationId);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        *work =
            WORK_OF(copy, GPU_COPY, copy_name(copy->copyKind), LAUNCHED(copy), .bytes = copy->bytes,
                    .is_pageable = copy->srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                                   copy->dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        *work = WORK_OF(peer, GPU_COPY, copy_name(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP), LAUNCHED(peer),
                        .bytes = peer->bytes);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        *work = WORK_OF(fill, GPU_MEMSET, "memset", LAUNCHED(fill), .bytes = fill->bytes);
        return true;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        *work = WORK_OF(graph, GPU_KERNEL, "graph", LAUNCHED(graph));
        return true;
    case CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE:
        *work = WORK_OF(device_graph, GPU_KERNEL, "graph launched from the device",
                        .in_graph = true, .is_unlaunched = true);
        return true;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return decode_migration((const void *)record, work);
    default:
        return false;
    }
}
