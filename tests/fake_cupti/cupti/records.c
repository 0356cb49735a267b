/* The layout of activity records. */
#include "library.h"

#include <time.h>

#if CUPTI_API_VERSION >= 130100
typedef CUpti_ActivityKernel11 kernel_record;
#else
typedef CUpti_ActivityKernel10 kernel_record;
#endif

/* Newer libraries have longer records. */
size_t record_size(CUpti_ActivityKind kind) {
    size_t more = fake_switch("future") ? 40 : 0;
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return sizeof(kernel_record) + more;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return sizeof(CUpti_ActivityMemcpy6) + more;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return sizeof(CUpti_ActivityMemset4) + more;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return sizeof(CUpti_ActivityMemcpyPtoP4) + more;
    case CUPTI_ACTIVITY_KIND_CDP_KERNEL:
        return sizeof(CUpti_ActivityCdpKernel);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return sizeof(CUpti_ActivityGraphTrace2) + more;
    case CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE:
        return sizeof(CUpti_ActivityDeviceGraphTrace) + more;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return sizeof(CUpti_ActivityUnifiedMemoryCounter3) + more;
    default:
        return 0;
    }
}

static int64_t real_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Real time less monotonic time. It is kept until it steps, so that records keep their gaps. */
static int64_t clock_offset(void) {
    static int64_t kept;
    int64_t before = fake_now(), real = real_time(), after = fake_now();
    while (after - before > 20000) {
        before = fake_now();
        real = real_time();
        after = fake_now();
    }
    if (kept < real - after - 1000000 || kept > real - before + 1000000)
        kept = real - (before + after) / 2;
    return kept;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    *timestamp = (uint64_t)real_time();
    return CUPTI_SUCCESS;
}

#define PLACE                                                                                      \
    .kind = work->kind, .start = start, .end = end, .deviceId = (uint32_t)work->context->device,   \
    .contextId = work->context->id, .streamId = work->stream
#define COMMON_FIELDS                                                                              \
    PLACE, .correlationId = work->correlation, .graphId = work->graph, .graphNodeId = work->graph

void record_write(const struct fake_work *work, bool timed) {
    uint64_t start = timed ? (uint64_t)(work->start + clock_offset()) : 0;
    uint64_t end = timed ? start + (uint64_t)work->duration : 0;
    uint8_t direction = (uint8_t)work->direction;
    fake_poison(work->record, record_size(work->kind));
    uint8_t host = fake_switch("pinned") ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                         : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    uint8_t device = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    if (work->kind == CUPTI_ACTIVITY_KIND_CDP_KERNEL) {
        *(CUpti_ActivityCdpKernel *)work->record = (CUpti_ActivityCdpKernel){
            PLACE, .correlationId = work->correlation, .name = work->function->name};
    } else if (work->kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) {
        *(CUpti_ActivityGraphTrace2 *)work->record = (CUpti_ActivityGraphTrace2){
            PLACE, .correlationId = work->correlation, .graphId = work->graph};
    } else if (work->kind == CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE) {
        *(CUpti_ActivityDeviceGraphTrace *)work->record = (CUpti_ActivityDeviceGraphTrace){PLACE};
    } else if (work->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) {
        *(CUpti_ActivityUnifiedMemoryCounter3 *)work->record =
            (CUpti_ActivityUnifiedMemoryCounter3){
                work->kind,  CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                work->bytes, start,
                end,         .dstId = (uint32_t)work->context->device};
    } else if (work->function) {
        *(kernel_record *)work->record =
            (kernel_record){COMMON_FIELDS, .name = work->function->name, .gridX = 1};
    } else if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        *(CUpti_ActivityMemcpy6 *)work->record = (CUpti_ActivityMemcpy6){
            COMMON_FIELDS,
            .bytes = work->bytes,
            .copyKind = direction,
            .copyCount = 1,
            .srcKind = direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ? host : device,
            .dstKind = direction == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? host : device};
    } else if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        *(CUpti_ActivityMemcpyPtoP4 *)work->record =
            (CUpti_ActivityMemcpyPtoP4){COMMON_FIELDS, .bytes = work->bytes, .copyKind = direction};
    } else {
        *(CUpti_ActivityMemset4 *)work->record =
            (CUpti_ActivityMemset4){COMMON_FIELDS, .bytes = work->bytes};
    }
}

/* With "real_walk", the real library steps through the records, which checks their layout. */
CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record) {
    if (fake_switch("real_walk"))
        return REAL(cuptiActivityGetNextRecord)(buffer, size, record);
    size_t at = *record ? (size_t)((uint8_t *)*record - buffer) + record_size((*record)->kind) : 0;
    if (at >= size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    CUpti_Activity *next = (CUpti_Activity *)(buffer + at);
    bool is_refused = fake_switch("refuse_unfinished") &&
                      next->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
                      !((kernel_record *)next)->end;
    if (!record_size(next->kind) || is_refused)
        return CUPTI_ERROR_INVALID_KIND;
    *record = next;
    return CUPTI_SUCCESS;
}
