/* The bytes of a process's history, and of the times of a traced thread's samples. */
#pragma once

#include "store/format.h"

enum {
    RECORD_HISTORY = 0x10c,
    RECORD_SAMPLE_LOG,
    HISTORY_BINS = 200, /* When a run outgrows these, neighbours are merged. */
    BINS_PER_RECORD = 10,
    FIRST_BIN_SHIFT = 26,
    HISTORY_SLOTS = 28,
    SLOT_KEY_SHIFT = 48,
};

enum history_gauge {
    GAUGE_RESIDENT, /* The most in the bin. The others are bytes that were moved in it. */
    GAUGE_READ,
    GAUGE_WRITTEN,
    GAUGE_MPI,
    GAUGES
};

/* The stacks are a weighted random choice among those of the bin, and have all of its time. */
struct history_bin {
    int64_t start_ns; /* On the monotonic clock. */
    uint32_t shift;   /* It lasts 2^shift ns. 0 if it is not in use. */
    uint32_t generation;
    uint64_t gauges[GAUGES];
    uint64_t weights[HISTORY_SLOTS]; /* Microseconds, with the writer's key in the top 16 bits. */
    uint32_t entries[HISTORY_SLOTS]; /* The ids at which the stacks end, or 0. */
};

ALWAYS_INLINE uint64_t slot_us(uint64_t weight) {
    return weight & ((UINT64_C(1) << SLOT_KEY_SHIFT) - 1);
}

struct history_record {
    struct record record;
    char spare[56];
    struct history_bin bins[BINS_PER_RECORD];
};

struct sample_log_record {
    struct record record;
    int32_t tid;
    uint32_t count;
    struct logged_sample {
        uint64_t ticks;
        uint32_t entry;
        uint32_t weight;
    } samples[251];
};

static_assert(sizeof(struct history_record) == 3904, "format");
static_assert(sizeof(struct sample_log_record) == 4032, "format");
