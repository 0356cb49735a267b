/* The catalogue of live statistics. An id is its scope above its index in the catalogue. */
#pragma once

#include "recorder/regions/counter.h"
#include "recorder/task/state/state.h"

enum stat {
    STAT_SUBMITTED,
    STAT_PEAK_WAITING,
    STAT_PEAK_QUEUED,
    STAT_EXECUTED,
    STAT_TIME,
    BUILT_IN_STATS,
    MOST_STATS = BUILT_IN_STATS + MOST_WATCHED,
    SCOPE_SHIFT = 8
};

struct takt_stat_set {
    takt_scope scope;
    uint32_t members; /* A bit for each index. */
};

struct takt_snapshot {
    takt_stat_set set;
    int64_t values[MOST_STATS];
};

/* The program's counters that have been looked up, which a forked child inherits. */
extern const struct takt_counter *watched[MOST_WATCHED];
extern uint32_t watched_count;

/* Both set `collecting` and `observed` from what they depend on, and need the lock. */
void stats_refresh(void);
void stats_add_pauses(int64_t count);

/* Reads one value as the given type. Returns 0 or -errno. */
int stats_get(const takt_snapshot *stats, int id, int type, void *value);
