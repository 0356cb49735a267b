#include "recorder/task/state/kind_stats.h"

#include "recorder/process/names.h"
#include "recorder/process/warn.h"
#include "recorder/task/state/kind.h"
#include "recorder/task/state/pool.h"

/* Copies a record into the profile. If that is full, it goes to private memory, so that listeners
 * and responses go on. Needs the lock. */
static void *put_record(uint32_t type, const void *bytes, size_t size) {
    struct signal_guard guard;
    process_lock(&guard);
    char *record = process_open() ? process_reserve((enum record_type)type, size) : NULL;
    if (record) {
        size_t head = sizeof(struct record);
        memcpy(record + head, (const char *)bytes + head, size - head);
        chunks_publish(&process->chunks);
    }
    process_unlock(&guard);
    if (record || !process_header())
        return record;
    incident(INCIDENT_NO_SPACE);
    record = pool_carve(size);
    return record ? memcpy(record, bytes, size) : NULL;
}

#define PUT_RECORD(type, record) put_record(type, &(record), sizeof(record))

static void restart_peaks(struct aggregate *aggregate) {
    if (!aggregate || !aggregate->record)
        return;
    for (size_t i = 0; i < TASK_GAUGES; i++)
        STORE(aggregate->record->peaks[i], gauge_recall(&aggregate->gauges[i]));
    PUBLISH(aggregate->record->generation, tasks->generation);
}

static void adopt_generation(void) {
    const struct process_header *header = process_header();
    if (!header || LOAD(header->generation) == tasks->generation)
        return;
    STORE(tasks->generation, LOAD(header->generation));
    restart_peaks(&tasks->all);
    for (size_t i = 0; i < MOST_KINDS && LOAD(kinds[i]); i++)
        restart_peaks(tasks->aggregates[i]);
}

static void clear_words(void *from, const void *to) {
    for (uint64_t *word = from; (const void *)word < to; word++)
        STORE(*word, 0);
}

void kind_stats_add_totals(const struct kind_stats *stats, uint64_t totals[TOTALS]) {
    const struct task_counts *counts = &stats->record->counts;
    const uint64_t own[TOTALS] = {LOAD(counts->submitted), LOAD(counts->executed),
                                  LOAD(counts->states[STATE_RUNNING].total)};
    for (size_t i = 0; i < TOTALS; i++)
        totals[i] += stats->before_reset[i] + own[i];
}

static void restart_stats(struct kind_stats *stats) {
    uint64_t totals[TOTALS] = {0};
    kind_stats_add_totals(stats, totals);
    memcpy(stats->before_reset, totals, sizeof totals);
    clear_words(&stats->record->counts, &stats->record->counts + 1);
    for (size_t state = 0; state < TASK_STATES; state++)
        for (size_t block = 0; block < BUCKET_BLOCKS; block++)
            if (stats->buckets[state][block])
                clear_words(stats->buckets[state][block],
                            stats->buckets[state][block] + BLOCK_BUCKETS);
    PUBLISH(stats->record->generation, tasks->generation);
}

void worker_stats_catch_up(struct worker *worker) {
    if (!worker->record || worker->record->generation == LOAD(process_header()->generation))
        return;
    tasks_lock();
    adopt_generation();
    for (struct kind_stats *stats = worker->own_stats; stats; stats = stats->next_of_worker)
        restart_stats(stats);
    clear_words(&worker->record->first, worker->record + 1);
    STORE(worker->record->first, recorder_ticks());
    PUBLISH(worker->record->generation, tasks->generation);
    tasks_unlock();
}

void worker_stats_name(struct worker *worker) {
    const struct name_record *name =
        worker->record && worker->name ? name_intern_bounded(worker->name, 0) : NULL;
    if (name)
        STORE(worker->record->name, name->id);
}

bool worker_stats_open(struct worker *worker) {
    if (worker->record)
        return true;
    tasks_lock();
    adopt_generation();
    struct task_peaks_record peaks = {.generation = tasks->generation};
    if (!tasks->all.record)
        tasks->all.record = PUT_RECORD(RECORD_TASK_PEAKS, peaks);
    struct task_worker_record record = {
        .number = ++tasks->record_count, .generation = tasks->generation, .id = worker->id};
    if (tasks->all.record)
        worker->record = PUT_RECORD(RECORD_TASK_WORKER, record);
    tasks_unlock();
    worker_stats_name(worker);
    return worker->record;
}

struct aggregate *aggregate_of(uint32_t kind) {
    if (!tasks->aggregates[kind])
        tasks->aggregates[kind] = pool_carve(sizeof(struct aggregate));
    return tasks->aggregates[kind];
}

static struct kind_stats *add_stats(struct worker *worker, uint32_t kind,
                                    const struct name_record *name) {
    struct aggregate *aggregate = aggregate_of(kind);
    if (aggregate && !aggregate->record) {
        struct task_peaks_record peaks = {.name = name ? name->id : 0,
                                          .generation = tasks->generation};
        aggregate->name = name;
        aggregate->record = PUT_RECORD(RECORD_TASK_PEAKS, peaks);
    }
    struct kind_stats *stats = aggregate && aggregate->record ? pool_carve(sizeof *stats) : NULL;
    if (!stats)
        return NULL;
    struct task_stats_record record = {.number = ++tasks->record_count,
                                       .generation = worker->record->generation,
                                       .worker = worker->record->number,
                                       .name = aggregate->record->name};
    if (!(stats->record = PUT_RECORD(RECORD_TASK_STATS, record)))
        return NULL;
    stats->aggregate = aggregate;
    stats->key = name_key(kinds[kind]->name);
    for (size_t i = 0; i < TASK_GAUGES; i++) {
        stats->credits[i].next = aggregate->gauges[i].credits;
        aggregate->gauges[i].credits = &stats->credits[i];
    }
    stats->next_of_kind = aggregate->kind_stats;
    stats->next_of_worker = worker->own_stats;
    return aggregate->kind_stats = worker->own_stats = worker->kind_stats[kind] = stats;
}

struct kind_stats *kind_stats_make(struct worker *worker, uint32_t kind) {
    if (!worker_stats_open(worker))
        return NULL;
    const struct name_record *name = name_intern(ACQUIRE(kinds[kind])->name, 0);
    if (kind == MOST_KINDS - 1 && incident(INCIDENT_TOO_MANY_PATHS))
        warn(INCIDENT_TOO_MANY_PATHS, "there are over %d kinds of task", MOST_KINDS - 1);
    tasks_lock();
    struct kind_stats *stats = add_stats(worker, kind, name);
    tasks_unlock();
    if (!worker->record->first)
        STORE(worker->record->first, recorder_ticks());
    return stats;
}

uint64_t *kind_stats_make_buckets(struct kind_stats *stats, enum task_state state, size_t block) {
    struct task_buckets_record empty = {
        .stats = stats->record->number, .state = (uint16_t)state, .block = (uint16_t)block};
    tasks_lock();
    struct task_buckets_record *record = PUT_RECORD(RECORD_TASK_BUCKETS, empty);
    tasks_unlock();
    return stats->buckets[state][block] = record ? record->counts : NULL;
}

void takt_tasks_note(const char *text) {
    struct worker *worker = text ? worker_enter() : NULL;
    if (!worker)
        return;
    const struct name_record *name =
        LOAD(recorder.enabled) && worker_stats_open(worker) ? name_intern_bounded(text, 0) : NULL;
    if (name && !registry_get(&tasks->notes, name->id)) {
        struct task_note_record note = {.name = name->id};
        tasks_lock();
        registry_put(&tasks->notes, name->id, PUT_RECORD(RECORD_TASK_NOTE, note));
        tasks_unlock();
    }
    worker_leave(worker);
}

void gauges_settle(struct worker *worker, struct kind_stats *stats, enum task_state state) {
    tasks_lock();
    gauge_settle(&tasks->all, state, &worker->credits[state]);
    gauge_settle(stats->aggregate, state, &stats->credits[state]);
    tasks_unlock();
}
