#include "cuda/activity.h"

#include "cuda/faults.h"
#include "cuda/records.h"
#include "gpu/buffers.h"

#include <stdlib.h>

/* Copies and memsets are always on: some versions leak for a graph's nodes that are not traced. */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                           CUPTI_ACTIVITY_KIND_MEMSET};

static bool has_migrations, has_whole_graphs; /* These kinds are enabled too. */
static bool ever_dropped;

static void count_dropped(uint64_t count, const char *why) {
    if (!count)
        return;
    STORE(ever_dropped, true);
    takt_adapter_incidents(INCIDENT_GPU_DROPPED, count, why);
}

static void take_records(uint8_t *buffer, size_t size) {
    size_t room = size / sizeof(CUpti_ActivityGraphTrace) + 1; /* The shortest. */
    struct work *batch = malloc(room * sizeof *batch);
    size_t count = 0;
    uint64_t lost = 0;
    CUptiResult result = CUPTI_SUCCESS;
    for (CUpti_Activity *record = NULL;
         (result = cupti.ActivityGetNextRecord(buffer, size, &record)) == CUPTI_SUCCESS;) {
        if (batch && count < room)
            count += record_decode(record, &batch[count]);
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
    *buffer = buffers_lend(size, most_records);
    if (began)
        own_end();
}

static void CUPTIAPI on_complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used) {
    (void)size;
    bool began = own_begin();
    if (used)
        take_records(buffer, used);
    buffers_take_back(buffer);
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
    if (result == CUPTI_SUCCESS && cupti.ActivityEnableDeviceGraph)
        cupti.ActivityEnableDeviceGraph(true);
    for (size_t i = 0; result == CUPTI_SUCCESS && i < COUNT_OF(kinds); i++)
        if ((result = cupti.ActivityEnable(kinds[i])) != CUPTI_SUCCESS)
            disable_first(i);
    return result;
}

/* Many machines cannot trace them. */
void activity_enable_migrations(void) {
    CUpti_ActivityUnifiedMemoryCounterConfig list[] = {
        {.kind = MIGRATION(HTOD)}, {.kind = MIGRATION(DTOH)}, {.kind = MIGRATION(DTOD)}};
    for (size_t i = 0; i < COUNT_OF(list); i++) {
        list[i].scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES;
        list[i].enable = true;
    }
    has_migrations =
        cupti.ActivityConfigureUnifiedMemoryCounter &&
        cupti.ActivityConfigureUnifiedMemoryCounter(list, COUNT_OF(list)) == CUPTI_SUCCESS &&
        cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) == CUPTI_SUCCESS;
}

void activity_enable_whole_graphs(void) {
    static bool tried;
    if (!first_time(&tried))
        return;
    has_whole_graphs = cupti.ActivityEnableDeviceGraph &&
                       cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE) == CUPTI_SUCCESS;
    takt_adapter_warn("GPU: a graph is made to be launched from the device, %s",
                      has_whole_graphs
                          ? "which CUPTI times only as a whole, so later graphs list no kernels"
                          : "which this CUPTI cannot time, so it counts as idle; try a newer one");
}

void activity_disable(void) {
    if (has_migrations)
        cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    if (has_whole_graphs)
        cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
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
    if (buffers_oldest_ns() != INT64_MAX)
        return FLUSH_PENDING;
    return LOAD(ever_dropped) ? FLUSH_DROPPING : FLUSH_EMPTY;
}
