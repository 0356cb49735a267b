/* The records of tasks. Times are in ticks. See docs/format.md.
 *
 * A record counts only if its generation is the header's, apart from `passed`. */
#pragma once

#include "store/format.h"

enum {
    RECORD_TASK_PEAKS = 0x130,
    RECORD_TASK_WORKER,
    RECORD_TASK_STATS,
    RECORD_TASK_BUCKETS,
    RECORD_TASK_NOTE,
};

enum {
    PATH_PARTS = 16,
    BLOCK_BUCKETS = 64,
    BUCKET_BLOCKS = ALL_BUCKETS / BLOCK_BUCKETS
};

/* What a task spends its time on. The first two also have peaks. */
enum task_state {
    STATE_WAITING,
    STATE_QUEUED,
    STATE_RUNNING,
    TASK_STATES,
    TASK_GAUGES = STATE_RUNNING
};

/* What a runtime has not told of some task. The first two are the bits of their states. */
enum task_unknown {
    UNKNOWN_WAITING = 1 << STATE_WAITING,
    UNKNOWN_QUEUED = 1 << STATE_QUEUED,
    UNKNOWN_DEPENDENCIES = 4,
    UNKNOWN_OLD_TASKS = 8, /* A dependency was out of reach. */
};

/* Of one kind, or of the whole process if `name` is 0. */
struct task_peaks_record {
    struct record record;
    uint32_t name;
    uint32_t generation;
    uint64_t peaks[TASK_GAUGES];
};

/* One kind's share of a path. A name of 0 stands for the kinds that found no room. */
struct path_part {
    uint32_t name;
    uint32_t tasks;
    uint64_t ticks;
};

struct memory_counts {
    uint64_t copies;
    uint64_t copied_bytes;
    uint64_t allocations;
    uint64_t allocated_bytes;
    uint64_t failed_allocations;
    uint64_t freed_allocations;
};

/* A thread, or a succession of threads, that takes steps of tasks. */
struct task_worker_record {
    struct record record;
    uint32_t number; /* Unique among this type and the next. */
    uint32_t generation;
    int32_t id;    /* The runtime's, or -1. */
    uint32_t name; /* May be 0. */
    uint64_t first;
    uint64_t last; /* Its first creation or start, and its latest end. 0 for none. */
    struct memory_counts memory;
    uint64_t path_ticks; /* Of the longest path that has ended here. */
    uint64_t path_count;
    struct path_part path[PATH_PARTS];
};

/* The steps that one worker has taken for one kind. */
struct task_stats_record {
    struct record record;
    uint32_t number;
    uint32_t generation;
    uint32_t worker;
    uint32_t name;
    uint64_t passed[TASK_STATES + 1]; /* Tasks that have reached each state, and completion. */
    struct task_counts {
        uint64_t submitted;
        uint64_t internal;
        uint64_t executed;
        uint64_t failed;
        uint64_t cancelled;
        uint64_t unknowns;
        uint64_t pending; /* The latest running time plus 1, which is in no bucket yet, or 0. */
        struct {
            uint64_t total;
            uint64_t max;
        } states[TASK_STATES];
    } counts;
};

/* A part of one histogram of a task_stats_record, with the buckets of store/buckets.h. */
struct task_buckets_record {
    struct record record;
    uint32_t stats;
    uint16_t state;
    uint16_t block;
    uint64_t counts[BLOCK_BUCKETS];
};

struct task_note_record {
    struct record record;
    uint32_t name;
    uint32_t spare;
};
