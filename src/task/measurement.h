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

/* Puts a task's values of that moment in its collection, and answers what is then whole. */
void measure(struct worker *worker, struct task *task, enum moment moment);

/* The hardware fields that a set of built-in ids needs. */
uint32_t measurement_fields(uint32_t built_in);
