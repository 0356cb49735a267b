/* Reads each process's records of tasks. */
#include "reader/topics/tasks/tasks.h"
#include "store/optional.h"

#include <string.h>

struct gathering {
    struct profile *profile;
    struct tasks *tasks;
    struct loaded *loaded;
    const struct optional_record *optional; /* The one being read. */
    struct map workers;                     /* Rows, by a record's number, as are the kinds. */
    struct map kind_of_stats;
    uint64_t first;
    uint64_t last;
};

static uint32_t name_of(struct gathering *g, uint32_t id) {
    uint32_t name = id ? optional_name(g->loaded->image, g->optional, id) : NONE;
    return name == NONE ? texts_add(g->profile->arena, &g->profile->names, "(name lost)")
                        : profile_text(g->profile, g->loaded, name);
}

static uint32_t row_of(struct gathering *g, uint32_t id) {
    return table_row(g->tasks->kinds, 0, name_of(g, id));
}

static struct task_kind *kind_at(const struct gathering *g, uint32_t row) {
    return table_record(g->tasks->kinds, row);
}

static void add_to(const struct gathering *g, uint32_t row, struct task_kind kind) {
    record_merge(g->tasks->kinds->schema, kind_at(g, row), &kind, sizeof kind);
}

static bool is_current(const struct gathering *g, uint32_t generation) {
    return generation == g->loaded->image->header.generation;
}

static int64_t ns_of(const struct gathering *g, uint64_t ticks) {
    return loaded_ns(g->loaded, (double)ticks);
}

static void read_peaks(struct gathering *g) {
    struct task_peaks_record record;
    optional_copy(g->loaded->image, g->optional, &record, sizeof record);
    if (is_current(g, record.generation))
        add_to(g, record.name ? row_of(g, record.name) : 0,
               (struct task_kind){
                   .peaks = {capped_count(record.peaks[0]), capped_count(record.peaks[1])}});
}

static void take_path(struct gathering *g, const struct task_worker_record *record) {
    if (record->path_count > PATH_PARTS)
        optional_damaged(g->loaded->image, g->optional, "a path of tasks has too many parts");
    int64_t ns = ns_of(g, record->path_ticks);
    if (ns <= kind_at(g, 0)->path_ns)
        return;
    struct task_kind all = {
        .path_ns = ns, (int64_t)((uint64_t)g->loaded->source->rank << 32 | ++g->tasks->paths), ns};
    for (const struct path_part *part = record->path; part < record->path + record->path_count;
         part++) {
        all.critical_tasks += part->tasks;
        if (part->name)
            add_to(
                g, row_of(g, part->name),
                (struct task_kind){.path_ns = ns, all.path_id, ns_of(g, part->ticks), part->tasks});
        else
            all.unnamed_ns = ns_of(g, part->ticks);
    }
    add_to(g, 0, all);
}

static void read_worker(struct gathering *g) {
    const struct source *source = g->loaded->source;
    struct task_worker_record record;
    optional_copy(g->loaded->image, g->optional, &record, sizeof record);
    if (record.id >= 0) {
        uint64_t process = (uint64_t)(source - g->profile->sources.items) + source->rank;
        struct task_worker worker = {record.id, source->rank, g->loaded->image->header.identity.pid,
                                     .order = (int64_t)(process << 32 | (uint32_t)record.id)};
        uint32_t name = record.name ? name_of(g, record.name)
                                    : texts_add(g->profile->arena, &g->profile->names, "");
        map_put(g->profile->arena, &g->workers, record.number,
                table_add(g->tasks->workers, 0, name, &worker));
    }
    if (!is_current(g, record.generation))
        return;
    g->first = record.first ? MIN(g->first, record.first) : g->first;
    g->last = MAX(g->last, record.last);
    add_to(g, 0, (struct task_kind){.memory = record.memory});
    take_path(g, &record);
}

static void add_lengths(struct gathering *g, uint32_t row, size_t state, double ticks,
                        uint64_t count) {
    double ns = ticks * g->loaded->ns_per_tick;
    const uint32_t rows[] = {row, 0};
    for (size_t i = 0; count && i < COUNT_OF(rows); i++) {
        struct histogram *lengths = &kind_at(g, rows[i])->lengths[state];
        histogram_absorb(g->profile->arena, lengths,
                         &(struct histogram){capped_count(count), .min_ns = whole_number(ns)});
        histogram_add(g->profile->arena, lengths, ns, count);
    }
}

static void read_stats(struct gathering *g) {
    struct task_stats_record record;
    optional_copy(g->loaded->image, g->optional, &record, sizeof record);
    const struct task_counts *counts = &record.counts;
    bool current = is_current(g, record.generation);
    struct task_kind kind = {0};
    if (current)
        kind = (struct task_kind){
            capped_count(counts->submitted), capped_count(counts->internal),
            capped_count(counts->executed),  capped_count(counts->failed),
            capped_count(counts->cancelled), .unknowns = (int64_t)counts->unknowns};
    for (size_t i = 0; i < TASK_STATES; i++) {
        /* It is negative if a task was passed on by another worker, and comes right in the sum. */
        kind.unfinished[i] = (int64_t)(record.passed[i] - record.passed[i + 1]);
        kind.total_ns[i] = current ? ns_of(g, counts->states[i].total) : 0;
        kind.lengths[i].max_ns = current ? ns_of(g, counts->states[i].max) : 0;
    }
    uint32_t row = row_of(g, record.name);
    add_to(g, row, kind);
    add_to(g, 0, kind);
    if (!current)
        return;
    map_put(g->profile->arena, &g->kind_of_stats, record.number, row);
    if (counts->pending)
        add_lengths(g, row, STATE_RUNNING, (double)(counts->pending - 1), 1);
    uint32_t index = map_get(&g->workers, record.worker);
    if (index == NONE)
        return;
    struct task_worker *worker = table_record(g->tasks->workers, index);
    worker->executed = capped_sum(worker->executed, kind.executed);
    worker->busy_ns = capped_sum(worker->busy_ns, kind.total_ns[STATE_RUNNING]);
}

static void read_buckets(struct gathering *g) {
    struct task_buckets_record record;
    optional_copy(g->loaded->image, g->optional, &record, sizeof record);
    if (record.state >= TASK_STATES || record.block >= BUCKET_BLOCKS)
        optional_damaged(g->loaded->image, g->optional, "a histogram of tasks is out of range");
    uint32_t row = map_get(&g->kind_of_stats, record.stats);
    for (unsigned i = 0; row != NONE && i < BLOCK_BUCKETS; i++)
        add_lengths(g, row, record.state, bucket_middle(record.block * BLOCK_BUCKETS + i),
                    record.counts[i]);
}

static void read_note(struct gathering *g) {
    struct task_note_record record;
    optional_copy(g->loaded->image, g->optional, &record, sizeof record);
    uint32_t name = name_of(g, record.name);
    add_to(g, 0, (struct task_kind){.notes = {&g->profile->names.items[name], 1}});
}

void tasks_add_process(struct report *report, void *state, struct loaded *loaded) {
    /* In the order of the types, so that a record comes after those that it refers to. */
    static void (*const readers[])(struct gathering *) = {read_peaks, read_worker, read_stats,
                                                          read_buckets, read_note};
    struct gathering g = {report->profile, state, loaded, .first = UINT64_MAX};
    struct table *workers = g.tasks->workers;
    size_t before = workers->rows.count;
    for (uint32_t i = 0; i < COUNT_OF(readers); i++) {
        FOR_EACH (optional, loaded->image->optionals) {
            g.optional = optional;
            if (optional->type == RECORD_TASK_PEAKS + i)
                readers[i](&g);
        }
    }
    struct task_kind *all = kind_at(&g, 0);
    int64_t span_ns = g.last > g.first ? ns_of(&g, g.last - g.first) : 0;
    all->span_ns = MAX(all->span_ns, span_ns);
    all->processes += workers->rows.count > before;
    for (size_t row = before; row < workers->rows.count; row++) {
        struct task_worker *worker = table_record(workers, row);
        worker->idle_ns = MAX(capped_difference(span_ns, worker->busy_ns), 0);
    }
    map_free(&g.workers);
    map_free(&g.kind_of_stats);
}

/* Returns whether the kind has any tasks. */
static bool settle(void *record, void *top) {
    struct task_kind *kind = record;
    if (kind->path_id != ((const struct task_kind *)top)->path_id)
        kind->critical_ns = kind->critical_tasks = 0;
    for (size_t i = 0; i < TASK_STATES; i++) {
        struct histogram *lengths = &kind->lengths[i];
        /* The least is known only by its bucket, unless all are alike. */
        bool alike = (double)kind->total_ns[i] >= (double)lengths->max_ns * (double)lengths->count;
        lengths->min_ns = alike ? lengths->max_ns : MIN(lengths->min_ns, lengths->max_ns);
        /* A running process's workers are not all read at one moment. */
        kind->unfinished[i] = MAX(kind->unfinished[i], 0);
    }
    return kind->submitted || kind->internal || kind->executed || kind->failed || kind->cancelled ||
           kind->critical_ns || kind_unfinished(kind);
}

void tasks_finish(struct report *report, void *state) {
    static const char *const notes[] = {
        "the runtime does not tell when every task was submitted or became ready, so the times "
        "waiting cover only those that it tells, and their peak is unknown",
        "some tasks started without the runtime telling that they were ready, so the times queued "
        "leave them out, and their peak is unknown",
        "the runtime does not tell every dependency, so the critical path may be longer",
        "some dependencies were out of reach (TAKT_TASK_REACH), so the critical path may be "
        "longer"};
    struct tasks *tasks = state;
    struct task_kind *all = table_record(tasks->kinds, 0);
    settle(all, all);
    table_filter(tasks->kinds, settle, all);
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (all->unknowns >> i & 1)
            *ARRAY_PUSH(report->arena, all->notes) = notes[i];
    if (all->processes > 1)
        *ARRAY_PUSH(report->arena, all->notes) =
            "the peaks and the critical path are those of "
            "single processes, and messages are not on that path";
    if (all->executed)
        table_share_rows(tasks->times, tasks->kinds);
}
