/* The figures for the report. Each worker writes ledgers of its own, one for each kind. */
#pragma once

#include "task/state.h"

struct ledger {
    struct task_ledger_record *record;
    struct group *group;
    uint64_t key; /* Of the kind's region. */
    uint64_t *buckets[TASK_PHASES][BUCKET_BLOCKS];
    uint64_t before_reset[TOTALS];
    struct ledger *next_of_worker;
    struct ledger *next_of_kind;
    _Alignas(128) struct credit credits[TASK_LEVELS];
};

/* Gives the worker its record, and starts the profile if need be. False if memory has run out. */
bool ledgers_open(struct worker *worker);

/* Puts the worker's name in its record, if it has both. */
void ledgers_name_worker(struct worker *worker);

/* Starts the figures again if there has been a reset. */
void ledgers_catch_up(struct worker *worker);

/* The kind's group, made if need be, or NULL. Needs the lock. */
struct group *group_of(uint32_t kind);

struct ledger *ledger_make(struct worker *worker, uint32_t kind);
uint64_t *ledger_make_buckets(struct ledger *ledger, enum task_phase phase, size_t block);

/* NULL if memory has run out. Otherwise the worker has its record too. */
ALWAYS_INLINE struct ledger *ledger_of(struct worker *worker, uint32_t kind) {
    struct ledger *ledger = worker->ledgers[kind];
    return LIKELY(ledger) ? ledger : ledger_make(worker, kind);
}

ALWAYS_INLINE void ledger_file(struct ledger *ledger, enum task_phase phase, uint64_t ticks) {
    /* As in biased_bucket_of. This is exact below 2^53 ticks, and raises no flag. */
    double value = (double)(int64_t)(ticks + BUCKET_BIAS);
    uint64_t bucket;
    memcpy(&bucket, &value, sizeof bucket);
    bucket = (bucket >> 48) - BUCKET_OFFSET;
    uint64_t *counts = ledger->buckets[phase][bucket / BLOCK_BUCKETS];
    if (LIKELY(counts) || (counts = ledger_make_buckets(ledger, phase, bucket / BLOCK_BUCKETS)))
        BUMP(counts[bucket % BLOCK_BUCKETS], 1);
}

/* A time that is negative counts as 0. */
ALWAYS_INLINE void ledger_time(struct ledger *ledger, enum task_phase phase, uint64_t ticks) {
    struct task_counts *counts = &ledger->record->counts;
    if (UNLIKELY(ticks > counts->phases[phase].max)) {
        ticks = ticks >> 62 ? 0 : ticks;
        STORE(counts->phases[phase].max, MAX(ticks, counts->phases[phase].max));
    }
    BUMP(counts->phases[phase].total, ticks);
    if (phase != PHASE_RUNNING) {
        ledger_file(ledger, phase, ticks);
        return;
    }
    /* As for regions, an address must not depend on the fresh clock reading. */
    uint64_t earlier = counts->pending;
    STORE(counts->pending, ticks + 1);
    if (LIKELY(earlier))
        ledger_file(ledger, phase, earlier - 1);
}

ALWAYS_INLINE void ledger_blind(struct ledger *ledger, enum task_blindness blindness) {
    STORE(ledger->record->counts.blindness, ledger->record->counts.blindness | blindness);
}

/* Adds a ledger's totals since the process began. Needs the lock. */
void ledger_add_totals(const struct ledger *ledger, uint64_t totals[TOTALS]);
