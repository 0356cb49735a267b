/* The figures for the report. Each worker writes its own, with one kind_stats for each kind. */
#pragma once

#include "recorder/task/state/gauge.h"

struct kind_stats {
    struct task_stats_record *record;
    struct aggregate *aggregate;
    uint64_t key; /* Of the kind's region. */
    uint64_t *buckets[TASK_STATES][BUCKET_BLOCKS];
    uint64_t before_reset[TOTALS];
    struct kind_stats *next_of_worker;
    struct kind_stats *next_of_kind;
    _Alignas(128) struct credit credits[TASK_GAUGES];
};

/* Gives the worker its record, and starts the profile if need be. False if memory has run out. */
bool worker_stats_open(struct worker *worker);

/* Puts the worker's name in its record, if it has both. */
void worker_stats_name(struct worker *worker);

/* Starts the figures again if there has been a reset. */
void worker_stats_catch_up(struct worker *worker);

/* The kind's aggregate, made if need be, or NULL. Needs the lock. */
struct aggregate *aggregate_of(uint32_t kind);

struct kind_stats *kind_stats_make(struct worker *worker, uint32_t kind);
uint64_t *kind_stats_make_buckets(struct kind_stats *stats, enum task_state state, size_t block);

/* NULL if memory has run out. Otherwise the worker has its record too. */
ALWAYS_INLINE struct kind_stats *kind_stats_of(struct worker *worker, uint32_t kind) {
    struct kind_stats *stats = worker->kind_stats[kind];
    return LIKELY(stats) ? stats : kind_stats_make(worker, kind);
}

ALWAYS_INLINE void kind_stats_add_to_histogram(struct kind_stats *stats, enum task_state state,
                                               uint64_t ticks) {
    /* As in biased_bucket_of. This is exact below 2^53 ticks, and raises no flag. */
    double value = (double)(int64_t)(ticks + BUCKET_BIAS);
    uint64_t bucket;
    memcpy(&bucket, &value, sizeof bucket);
    bucket = (bucket >> 48) - BUCKET_OFFSET;
    uint64_t *counts = stats->buckets[state][bucket / BLOCK_BUCKETS];
    if (LIKELY(counts) || (counts = kind_stats_make_buckets(stats, state, bucket / BLOCK_BUCKETS)))
        BUMP(counts[bucket % BLOCK_BUCKETS], 1);
}

/* A time that is negative counts as 0. */
ALWAYS_INLINE void kind_stats_add_time(struct kind_stats *stats, enum task_state state,
                                       uint64_t ticks) {
    struct task_counts *counts = &stats->record->counts;
    if (UNLIKELY(ticks > counts->states[state].max)) {
        ticks = ticks >> 62 ? 0 : ticks;
        STORE(counts->states[state].max, MAX(ticks, counts->states[state].max));
    }
    BUMP(counts->states[state].total, ticks);
    if (state != STATE_RUNNING) {
        kind_stats_add_to_histogram(stats, state, ticks);
        return;
    }
    /* As for regions, an address must not depend on the fresh clock reading. */
    uint64_t earlier = counts->pending;
    STORE(counts->pending, ticks + 1);
    if (LIKELY(earlier))
        kind_stats_add_to_histogram(stats, state, earlier - 1);
}

ALWAYS_INLINE void kind_stats_note_unknown(struct kind_stats *stats, enum task_unknown unknowns) {
    STORE(stats->record->counts.unknowns, stats->record->counts.unknowns | unknowns);
}

/* Puts a task in the process's gauge and its kind's. If this gives false, gauges_settle is due. */
ALWAYS_INLINE bool gauges_spend(struct worker *worker, struct kind_stats *stats,
                                enum task_state state) {
    return (credit_spend(&worker->credits[state]) & credit_spend(&stats->credits[state])) < 0;
}

void gauges_settle(struct worker *worker, struct kind_stats *stats, enum task_state state);

ALWAYS_INLINE void gauges_earn(struct worker *worker, struct kind_stats *stats,
                               enum task_state state) {
    BUMP(worker->credits[state].earned, 1);
    BUMP(stats->credits[state].earned, 1);
}

/* Adds its totals since the process began. Needs the lock. */
void kind_stats_add_totals(const struct kind_stats *stats, uint64_t totals[TOTALS]);
