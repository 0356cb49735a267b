#include "work.h"

#include "buffers.h"
#include "busy.h"
#include "once.h"
#include "origins.h"
#include "recorder/adapter_api/adapter.h"
#include "tables.h"
#include "tasks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* For work that has its record only once it has run, such as a child kernel. */
#define LATEST_RECORD_NS INT64_C(2000000000)

struct device {
    struct device *next;
    uint32_t id;
    struct gpu_device_record *record;
    struct busy busy;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct record_table works;
static struct record_table sites;
static struct device *devices;
static int64_t settled_ns; /* All work that began before this has been seen. */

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
        busy_clear(&device->busy);
    }
    return device && device->record ? device : NULL;
}

void work_expect(uint32_t device) {
    pthread_mutex_lock(&lock);
    device_of(device, current_generation());
    pthread_mutex_unlock(&lock);
}

static void place_in_time(const struct work *work, const struct origin *origin, uint32_t name,
                          int64_t start_ns, int64_t end_ns) {
    struct device *device = device_of(work->device, origin->generation);
    if (device && busy_add(&device->busy, start_ns, end_ns, settled_ns)) {
        STORE(device->record->first_ns, device->busy.first);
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

static void add_to_site(const struct work *work, const struct origin *origin, uint32_t name,
                        uint64_t ns) {
    struct gpu_site_record fresh = {
        .generation = origin->generation, origin->node, origin->entry, name};
    struct gpu_site_record *record =
        TABLE_RECORD(&sites, RECORD_GPU_SITE, fresh, calls, takt_adapter_settings()->max_stacks);
    fresh.entry = 0; /* There are no more of these than records of work. */
    record = record ? record : TABLE_RECORD(&sites, RECORD_GPU_SITE, fresh, calls, INT64_MAX);
    if (!record)
        return;
    ADD(record->total_ns, ns);
    ADD(record->pageable_ns, work->is_pageable ? ns : 0);
    ADD(record->tiny_calls, work->kind == GPU_KERNEL && !work->in_graph && !work->is_unlaunched &&
                                ns && ns < TINY_KERNEL_NS);
    ADD(record->inferred_calls, origin->is_inferred && record->entry);
    ADD(record->calls, 1);
}

static bool add(const struct work *work, uint32_t generation) {
    struct origin origin = {.generation = generation};
    bool known = !work->is_unlaunched && origins_get(work->correlation, &origin);
    uint64_t ns = work->end - work->start;
    bool timed = work->start && work->end >= work->start && work->end <= INT64_MAX / 2;
    int64_t start_ns =
        timed ? device_clock_monotonic(work->start, origin.launched_ns) : TAKT_TIME_UNSET;
    int64_t end_ns = timed ? start_ns + (int64_t)ns : TAKT_TIME_UNSET;
    tasks_ran(origin.arrow, start_ns, end_ns);
    if (known ? !origin.arrow || origin.generation != generation : !takt_is_enabled())
        return true;
    static bool warned;
    if (!known && !work->is_unlaunched && origins_forgotten() && first_time(&warned))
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
    add_to_site(work, &origin, fresh.name, timed ? ns : 0);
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
    settled_ns = buffers_oldest_ns() - LATEST_RECORD_NS;
    uint32_t generation = current_generation();
    for (size_t i = 0; i < count; i++)
        lost += !add(&batch[i], generation);
    pthread_mutex_unlock(&lock);
    return lost;
}
