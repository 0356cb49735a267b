#include "profile/tasks.h"

#include "store/aside.h"

#include <math.h>
#include <stdlib.h>

/* One process on its way into the summary. */
struct gathering {
    struct profile *profile;
    struct task_summary *summary;
    struct loaded *loaded;
    struct map *kinds;  /* From the index of a name in the profile. */
    struct map workers; /* From a record's number, as is the next. */
    struct map ledgers;
    uint64_t first;
    uint64_t last;
};

static const char *text_of(struct gathering *g, const struct aside *aside, uint32_t id,
                           uint32_t *index) {
    uint32_t name = id ? aside_name(g->loaded->image, aside, id) : NONE;
    *index = name == NONE ? texts_add(g->profile->job, &g->profile->names, "(name lost)")
                          : profile_text(g->profile, g->loaded, name);
    return g->profile->names.items[*index];
}

static uint32_t kind_index(struct gathering *g, const struct aside *aside, uint32_t id) {
    uint32_t name;
    const char *text = text_of(g, aside, id, &name);
    if (map_get(g->kinds, name) == NONE) {
        map_put(g->profile->job, g->kinds, name, (uint32_t)g->summary->kinds.count);
        *ARRAY_PUSH(g->profile->job, g->summary->kinds) = (struct task_kind){.name = text};
    }
    return map_get(g->kinds, name);
}

static struct task_kind *kind_of(struct gathering *g, const struct aside *aside, uint32_t id) {
    uint32_t index = kind_index(g, aside, id);
    return &g->summary->kinds.items[index];
}

static bool is_current(const struct gathering *g, uint32_t generation) {
    return generation == g->loaded->image->header.generation;
}

static int64_t ns_of(const struct gathering *g, uint64_t ticks) {
    return loaded_ns(g->loaded, (double)ticks);
}

static void read_peaks(struct gathering *g, const struct aside *aside) {
    struct task_peaks_record record;
    aside_copy(g->loaded->image, aside, &record, sizeof record);
    if (!is_current(g, record.generation))
        return;
    struct task_kind *kind = record.name ? kind_of(g, aside, record.name) : &g->summary->all;
    for (size_t i = 0; i < TASK_LEVELS; i++)
        kind->peaks[i] = MAX(kind->peaks[i], record.peaks[i]);
}

static void take_path(struct gathering *g, const struct aside *aside,
                      const struct task_worker_record *record) {
    struct task_summary *summary = g->summary;
    if (record->path_count > PATH_PARTS)
        aside_damaged(g->loaded->image, aside, "a path of tasks has too many parts");
    if (ns_of(g, record->path_ticks) <= summary->all.critical_ns)
        return;
    summary->all.critical_ns = ns_of(g, record->path_ticks);
    summary->all.critical_tasks = 0;
    summary->unnamed_ns = 0;
    FOR_EACH (kind, summary->kinds) {
        kind->critical_ns = 0;
        kind->critical_tasks = 0;
    }
    for (const struct path_part *part = record->path; part < record->path + record->path_count;
         part++) {
        summary->all.critical_tasks += part->tasks;
        if (!part->name) {
            summary->unnamed_ns = ns_of(g, part->ticks);
            continue;
        }
        struct task_kind *kind = kind_of(g, aside, part->name);
        kind->critical_ns = ns_of(g, part->ticks);
        kind->critical_tasks = part->tasks;
    }
}

static void read_worker(struct gathering *g, const struct aside *aside) {
    struct task_summary *summary = g->summary;
    struct task_worker_record record;
    aside_copy(g->loaded->image, aside, &record, sizeof record);
    if (record.id >= 0) {
        uint32_t name;
        map_put(g->profile->job, &g->workers, record.number, (uint32_t)summary->workers.count);
        *ARRAY_PUSH(g->profile->job, summary->workers) = (struct task_worker){
            record.name ? text_of(g, aside, record.name, &name) : "", record.id,
            g->loaded->image->header.identity.pid, .rank = g->loaded->source->rank};
    }
    if (!is_current(g, record.generation))
        return;
    g->first = record.first ? MIN(g->first, record.first) : g->first;
    g->last = MAX(g->last, record.last);
    summary->memory.copies += record.memory.copies;
    summary->memory.copied_bytes += record.memory.copied_bytes;
    summary->memory.allocations += record.memory.allocations;
    summary->memory.allocated_bytes += record.memory.allocated_bytes;
    summary->memory.failed_allocations += record.memory.failed_allocations;
    summary->memory.freed_allocations += record.memory.freed_allocations;
    take_path(g, aside, &record);
}

static void add_times(struct gathering *g, uint32_t kind, size_t phase, double ticks,
                      uint64_t count) {
    struct figures *both[] = {&g->summary->kinds.items[kind].phases[phase],
                              &g->summary->all.phases[phase]};
    double ns = ticks * g->loaded->ns_per_tick;
    for (size_t i = 0; count && i < COUNT_OF(both); i++) {
        both[i]->min_ns =
            both[i]->calls ? MIN(both[i]->min_ns, whole_number(ns)) : whole_number(ns);
        both[i]->calls += count;
        figures_add_duration(g->profile->job, both[i], ns, count);
    }
}

static void add_counts(const struct gathering *g, struct task_kind *kind,
                       const struct task_ledger_record *record) {
    const struct task_counts *counts = &record->counts;
    /* These wrap when a task was passed from one worker to another, and come right in the sum. */
    for (size_t i = 0; i < TASK_PHASES; i++)
        kind->unfinished[i] += record->passed[i] - record->passed[i + 1];
    if (!is_current(g, record->generation))
        return;
    kind->submitted += counts->submitted;
    kind->internal += counts->internal;
    kind->executed += counts->executed;
    kind->failed += counts->failed;
    kind->cancelled += counts->cancelled;
    kind->blindness |= counts->blindness;
    for (size_t i = 0; i < TASK_PHASES; i++) {
        struct figures *phase = &kind->phases[i];
        phase->total_ns = capped_sum(phase->total_ns, ns_of(g, counts->phases[i].total));
        phase->max_ns = MAX(phase->max_ns, ns_of(g, counts->phases[i].max));
    }
}

static void read_ledger(struct gathering *g, const struct aside *aside) {
    struct task_ledger_record record;
    aside_copy(g->loaded->image, aside, &record, sizeof record);
    uint32_t kind = kind_index(g, aside, record.name);
    add_counts(g, &g->summary->kinds.items[kind], &record);
    add_counts(g, &g->summary->all, &record);
    if (!is_current(g, record.generation))
        return;
    map_put(g->profile->job, &g->ledgers, record.number, kind);
    if (record.counts.pending)
        add_times(g, kind, PHASE_RUNNING, (double)(record.counts.pending - 1), 1);
    uint32_t index = map_get(&g->workers, record.worker);
    if (index == NONE)
        return;
    struct task_worker *worker = &g->summary->workers.items[index];
    worker->executed += record.counts.executed;
    worker->busy_ns =
        capped_sum(worker->busy_ns, ns_of(g, record.counts.phases[PHASE_RUNNING].total));
}

static void read_buckets(struct gathering *g, const struct aside *aside) {
    struct task_buckets_record record;
    aside_copy(g->loaded->image, aside, &record, sizeof record);
    if (record.phase >= TASK_PHASES || record.block >= BUCKET_BLOCKS)
        aside_damaged(g->loaded->image, aside, "a histogram of tasks is out of range");
    uint32_t kind = map_get(&g->ledgers, record.ledger);
    for (unsigned i = 0; kind != NONE && i < BLOCK_BUCKETS; i++)
        add_times(g, kind, record.phase, bucket_middle(record.block * BLOCK_BUCKETS + i),
                  record.counts[i]);
}

static void read_note(struct gathering *g, const struct aside *aside) {
    struct task_note_record record;
    aside_copy(g->loaded->image, aside, &record, sizeof record);
    uint32_t name;
    texts_add(g->profile->job, &g->summary->notes, text_of(g, aside, record.name, &name));
}

static int by_id(const void *a, const void *b) {
    return COMPARE(((const struct task_worker *)a)->id, ((const struct task_worker *)b)->id);
}

static void gather(struct gathering *g) {
    /* In the order of the types, so that a record comes after those that it refers to. */
    static void (*const readers[])(struct gathering *, const struct aside *) = {
        read_peaks, read_worker, read_ledger, read_buckets, read_note};
    struct task_summary *summary = g->summary;
    size_t before = summary->workers.count;
    for (uint32_t i = 0; i < COUNT_OF(readers); i++)
        FOR_EACH (aside, g->loaded->image->asides)
            if (aside->type == RECORD_TASK_PEAKS + i)
                readers[i](g, aside);
    int64_t span_ns = g->last > g->first ? ns_of(g, g->last - g->first) : 0;
    summary->span_ns = MAX(summary->span_ns, span_ns);
    for (size_t i = before; i < summary->workers.count; i++)
        summary->workers.items[i].idle_ns =
            MAX(capped_difference(span_ns, summary->workers.items[i].busy_ns), 0);
    if (summary->workers.count > before) {
        qsort(summary->workers.items + before, summary->workers.count - before,
              sizeof(struct task_worker), by_id);
        summary->processes++;
    }
    map_free(&g->workers);
    map_free(&g->ledgers);
}

static void settle(struct task_kind *kind) {
    for (size_t i = 0; i < TASK_PHASES; i++) {
        struct figures *phase = &kind->phases[i];
        /* The least is known only by its bucket, unless all are alike. */
        bool alike = (double)phase->total_ns >= (double)phase->max_ns * (double)phase->calls;
        phase->min_ns = alike ? phase->max_ns : MIN(phase->min_ns, phase->max_ns);
        /* A running process's workers are not all read at one moment. */
        if ((int64_t)kind->unfinished[i] < 0)
            kind->unfinished[i] = 0;
    }
}

static bool has_tasks(const struct task_kind *kind) {
    return kind->submitted || kind->internal || kind->executed || kind->failed || kind->cancelled ||
           kind->critical_ns || task_kind_unfinished(kind);
}

static int by_running_time(const void *left, const void *right) {
    const struct task_kind *a = left;
    const struct task_kind *b = right;
    int order = COMPARE(b->phases[PHASE_RUNNING].total_ns, a->phases[PHASE_RUNNING].total_ns);
    return order ? order : strcmp(a->name, b->name);
}

static void add_notes(struct job *job, struct task_summary *summary) {
    static const char *const notes[] = {
        "the runtime does not tell when every task was submitted or became ready, so the times "
        "waiting cover only those that it tells, and their peak is unknown",
        "some tasks started without the runtime telling that they were ready, so the times queued "
        "leave them out, and their peak is unknown",
        "the runtime does not tell every dependency, so the critical path may be longer",
        "some dependencies were out of reach (TAKT_TASK_REACH), so the critical path may be "
        "longer"};
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (summary->all.blindness >> i & 1)
            texts_add(job, &summary->notes, notes[i]);
    if (summary->processes > 1)
        texts_add(job, &summary->notes,
                  "the peaks and the critical path are those of single processes, and messages are "
                  "not on that path");
}

struct task_summary *tasks_summarise(struct profile *profile) {
    struct task_summary *summary = job_alloc(profile->job, 1, sizeof *summary);
    struct map kinds = {0};
    FOR_EACH (source, profile->sources) {
        struct loaded *loaded = profile_load_with(profile, source, RECORD_TASK_PEAKS);
        if (!loaded)
            continue;
        gather(&(struct gathering){profile, summary, loaded, &kinds, .first = UINT64_MAX});
        profile_unload(profile, loaded);
    }
    map_free(&kinds);
    size_t kept = 0;
    FOR_EACH (kind, summary->kinds) {
        settle(kind);
        if (has_tasks(kind))
            summary->kinds.items[kept++] = *kind;
    }
    summary->kinds.count = kept;
    if (kept)
        qsort(summary->kinds.items, kept, sizeof *summary->kinds.items, by_running_time);
    settle(&summary->all);
    add_notes(profile->job, summary);
    summary->any = kept || summary->memory.allocations;
    return summary;
}

uint64_t tasks_unfinished(const struct image *image) {
    uint64_t count = 0;
    FOR_EACH (aside, image->asides) {
        struct task_ledger_record record;
        if (aside->type != RECORD_TASK_LEDGER)
            continue;
        aside_copy(image, aside, &record, sizeof record);
        count += record.passed[PHASE_WAITING] - record.passed[TASK_PHASES];
    }
    return (int64_t)count < 0 ? 0 : count;
}

uint64_t task_kind_unfinished(const struct task_kind *kind) {
    return kind->unfinished[PHASE_WAITING] + kind->unfinished[PHASE_QUEUED] +
           kind->unfinished[PHASE_RUNNING];
}

bool task_peak_is_known(const struct task_kind *kind, enum task_phase phase) {
    return !(kind->blindness >> phase & 1);
}

double tasks_speedup(const struct task_summary *summary) {
    const struct task_kind *all = &summary->all;
    return all->critical_ns > 0
               ? (double)all->phases[PHASE_RUNNING].total_ns / (double)all->critical_ns
               : NAN;
}
