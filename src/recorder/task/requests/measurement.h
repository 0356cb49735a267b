/* The table of built-in measurements. */
#pragma once

#include "recorder/task/requests/collection.h"
#include "recorder/task/state/slot.h"

enum list {
    LIST_WAITS,
    LIST_SUBGRAPHS,
    LIST_COPIES,
    LIST_BACKTRACE,
    LISTS
};

/* What a task with requests has, for its measurements to be read from. */
struct extra {
    takt_collection collection;
    struct hardware_tally *tally; /* NULL unless counts are asked for. */
    uint64_t completed;
    takt_gpu_timeline_value gpu;   /* Guarded, and on CLOCK_MONOTONIC. */
    takt_copy_memory_value memory; /* An allocation is in its `target`. */
    bool is_copy;
    bool has_placed; /* The processor has been measured. */
    bool counting;
    bool has_lists;
    struct buffer lists[LISTS];
};

/* When a measurement arrives. */
enum moment {
    AT_START,
    AT_RETURN,
    AT_FAULT,
    AT_COMPLETION,
    AT_DECISION, /* These are an allocation's. */
    AT_ALLOCATION,
    AT_DEALLOCATION,
    AT_FAILURE,
};

/* The ids whose moments are AT_START and AT_RETURN, which the short path passes by. */
enum {
    MEASURED_AROUND_BODY =
        1 << TAKT_MEASURE_PROCESSOR | ((2 << TAKT_MEASURE_BRANCHES) - (1 << TAKT_MEASURE_CACHE_L1I))
};

/* Puts a task's values of that moment in its collection, and answers what is then whole. */
void measure(struct worker *worker, struct task *task, enum moment moment);

/* The hardware fields that a set of built-in ids needs. */
uint32_t measurement_fields(uint32_t built_in);
