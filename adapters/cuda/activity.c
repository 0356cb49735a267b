#include "cuda/activity.h"

#include "cuda/faults.h"
#include "gpu/work.h"

#include <stdlib.h>

enum {
    BUFFER_SIZE = 1 << 20
};

/* Copies and memsets are always on: some versions leak for a graph's nodes that are not traced. */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET};

static int64_t buffers_out;
static bool ever_dropped;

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

#define WORK_OF(record, its_kind, its_name, its_bytes)                                             \
    ((struct work){its_kind, its_name, its_bytes, (record)->start, (record)->end,                  \
                   (record)->deviceId, (record)->streamId, (record)->correlationId,                \
                   (record)->graphId != 0})

/* These are the layouts of CUDA 12.0. Later versions add to their ends. */
static bool decode(const CUpti_Activity *record, struct work *work) {
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemcpyPtoP4 *peer = (const void *)record;
    const CUpti_ActivityMemset4 *fill = (const void *)record;
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        *work = WORK_OF(kernel, GPU_KERNEL, kernel->name ? kernel->name : "(unnamed)", 0);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        *work = WORK_OF(copy, GPU_COPY, copy_name(copy->copyKind), copy->bytes);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        *work = WORK_OF(peer, GPU_COPY, copy_name(CUPTI_ACTIVITY_MEMCPY_KIND_PTOP), peer->bytes);
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        *work = WORK_OF(fill, GPU_MEMSET, "memset", fill->bytes);
        return true;
    default:
        return false;
    }
}

static void count_dropped(uint64_t count, const char *why) {
    if (!count)
        return;
    STORE(ever_dropped, true);
    takt_adapter_incidents(INCIDENT_GPU_DROPPED, count, why);
}

static void take_records(uint8_t *buffer, size_t size) {
    size_t room = size / MIN(sizeof(CUpti_ActivityMemset4), sizeof(CUpti_ActivityMemcpy5)) + 1;
    struct work *batch = malloc(room * sizeof *batch);
    size_t count = 0;
    uint64_t lost = 0;
    CUptiResult result = CUPTI_SUCCESS;
    for (CUpti_Activity *record = NULL;
         (result = cupti.ActivityGetNextRecord(buffer, size, &record)) == CUPTI_SUCCESS;) {
        if (batch && count < room)
            count += decode(record, &batch[count]);
        else
            lost++;
    }
    count_dropped(lost + work_add(batch, count), "takt had no room for them");
    count_dropped(result != CUPTI_ERROR_MAX_LIMIT_REACHED, "CUPTI gave an incomplete record");
    free(batch);
}

static void ask_for_drops(CUcontext context, uint32_t stream) {
    size_t dropped = 0;
    if (!library_abandoned() &&
        cupti.ActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
        count_dropped(dropped, "CUPTI's buffers were full; synchronise more often, or leave more "
                               "memory free on the GPU and the host");
}

/* These two may run on any thread, and inside a flush, so they never take the control lock. */
static void CUPTIAPI on_request(uint8_t **buffer, size_t *size, size_t *most_records) {
    bool began = own_begin();
    *buffer = malloc(BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *most_records = 0;
    FETCH_ADD(buffers_out, *buffer != NULL);
    if (began)
        own_end();
}

static void CUPTIAPI on_complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used) {
    (void)size;
    bool began = own_begin();
    if (used)
        take_records(buffer, used);
    FETCH_ADD(buffers_out, buffer ? -1 : 0);
    free(buffer);
    ask_for_drops(context, stream);
    if (began)
        own_end();
}

static void disable_first(size_t count) {
    while (count)
        cupti.ActivityDisable(kinds[--count]);
}

/* CUPTI reads the wall clock, and asking it to read another loses timestamps in some versions. */
static bool read_clock(uint64_t *timestamp) {
    return !library_abandoned() && cupti.GetTimestamp(timestamp) == CUPTI_SUCCESS;
}

CUptiResult activity_enable(void) {
    work_set_up(read_clock);
    CUptiResult result = cupti.ActivityRegisterCallbacks(on_request, on_complete);
    for (size_t i = 0; result == CUPTI_SUCCESS && i < COUNT_OF(kinds); i++)
        if ((result = cupti.ActivityEnable(kinds[i])) != CUPTI_SUCCESS)
            disable_first(i);
    return result;
}

void activity_disable(void) {
    disable_first(COUNT_OF(kinds));
}

void activity_flush(bool forced) {
    CUptiResult result = cupti.ActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    if (result != CUPTI_SUCCESS && !library_abandoned())
        fault_report("GPU: ", result);
    ask_for_drops(NULL, 0); /* There may have been no buffer to deliver. */
}

void activity_flush_finished(void) {
    if (control_take()) {
        activity_flush(false);
        control_release();
    }
}

enum flush_state activity_flush_state(void) {
    if (library_abandoned())
        return FLUSH_OVER;
    if (LOAD(buffers_out) > 0)
        return FLUSH_PENDING;
    return LOAD(ever_dropped) ? FLUSH_DROPPING : FLUSH_EMPTY;
}
