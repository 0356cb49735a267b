/* The table of built-in measurements. */
#pragma once

#include "task/bytes.h"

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
