#include "work.h"

#include "busy.h"
#include "once.h"
#include "origins.h"
#include "recorder/adapter_api/adapter.h"
#include "tables.h"
#include "tasks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct device {
    struct device *next;
    uint32_t id;
    struct gpu_device_record *record;
    struct busy busy;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct record_table works;
static struct device *devices;

void work_set_up(device_clock_reader *reader) {
    pthread_mutex_lock(&lock);
    device_clock_set_up(reader);
    pthread_mutex_unlock(&lock);
}

static struct device *device_of(uint32_t id, uint32_t generation) {
    struct device *device = devices;
    while (device && device->id != id)
        device = device->next;
    if (!device && (device = calloc(1, sizeof *device))) {
        device->id = id;
        device->next = devices;
        devices = device;
    }
    if (device && (!device->record || device->record->generation != generation)) {
        struct gpu_device_record fresh = {.generation = generation, .device = id};
        device->record = takt_adapter_record(RECORD_GPU_DEVICE, &fresh, sizeof fresh);
        memset(&device->busy, 0, offsetof(struct busy, apart));
    }
    return device && device->record ? device : NULL;
}

static void place_in_time(const struct work *work, const struct origin *origin, uint32_t name,
                          int64_t start_ns, int64_t end_ns) {
    struct device *device = device_of(work->device, origin->generation);
    if (device) {
        busy_add(&device->busy, start_ns, end_ns);
        STORE(device->record->span_ns, (uint64_t)(device->busy.last - device->busy.first));
        STORE(device->record->busy_ns, (uint64_t)device->busy.total);
    }
    if (!takt_adapter_settings()->trace)
        return;
    char track[48];
    snprintf(track, sizeof track, "GPU %u stream %u", work->device, work->stream);
    takt_adapter_span(&(struct adapter_span){takt_adapter_name(track, false), name,
                                             device_clock_ticks(start_ns),
                                             device_clock_ticks(end_ns), origin->arrow});
}

static bool add(const struct work *work, uint32_t generation) {
    struct origin origin = {.generation = generation};
    bool known = origins_get(work->correlation, &origin);
    uint64_t ns = work->end - work->start;
    bool timed = work->start && work->end >= work->start && work->end <= INT64_MAX / 2;
    int64_t start_ns =
        timed ? device_clock_monotonic(work->start, origin.launched_ns) : TAKT_TIME_UNSET;
    int64_t end_ns = timed ? start_ns + (int64_t)ns : TAKT_TIME_UNSET;
    tasks_ran(origin.arrow, start_ns, end_ns);
    if (known ? !origin.arrow || origin.generation != generation : !takt_is_enabled())
        return true;
    static bool warned;
    if (!known && origins_forgotten() && first_time(&warned))
        takt_adapter_warn("GPU: some work is under no region, as its launch was unknown or too "
                          "long ago; synchronise more often");
    struct gpu_work_record fresh = {.generation = generation,
                                    .node = origin.node,
                                    .name = takt_adapter_name(work->name, work->kind == GPU_KERNEL),
                                    .kind = work->kind};
    struct gpu_work_record *record = fresh.name
                                         ? TABLE_RECORD(&works, RECORD_GPU_WORK, fresh, calls,
                                                        takt_adapter_settings()->max_paths)
                                         : NULL;
    if (!record)
        return false;
    if (timed) {
        STORE(record->min_ns, record->calls > record->untimed_calls ? MIN(record->min_ns, ns) : ns);
        STORE(record->max_ns, MAX(record->max_ns, ns));
        ADD(record->total_ns, ns);
        place_in_time(work, &origin, fresh.name, start_ns, end_ns);
    } else {
        ADD(record->untimed_calls, 1);
    }
    ADD(record->bytes, work->bytes);
    ADD(record->graph_calls, work->in_graph);
    ADD(record->calls, 1);
    return true;
}

static int by_start(const void *a, const void *b) {
    return COMPARE(((const struct work *)a)->start, ((const struct work *)b)->start);
}

uint64_t work_add(struct work *batch, size_t count) {
    if (!count || !takt_adapter_settings())
        return count;
    qsort(batch, count, sizeof *batch, by_start);
    uint64_t lost = 0;
    pthread_mutex_lock(&lock);
    device_clock_renew();
    uint32_t generation = current_generation();
    for (size_t i = 0; i < count; i++)
        lost += !add(&batch[i], generation);
    pthread_mutex_unlock(&lock);
    return lost;
}
