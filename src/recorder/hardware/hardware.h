/* Hardware counters around the body of a task. They work whether or not recording is on. */
#pragma once

#include "base/perf/event.h"
#include "recorder/hardware/fields.h"

/* What one task has counted. Start with all zero but `fields`. */
struct hardware_tally {
    uint32_t fields; /* Those that are wanted. One that cannot be had is dropped from the set. */
    struct {
        struct event_reading sum;
        uint64_t event; /* The id of the event that is counting the present stretch, or 0. */
    } of[HARDWARE_FIELDS];
};

/* Bracket each stretch of the body, on the thread that runs it. Stretches may be on different
 * threads. The process's first call loads libpfm4, so no lock may be held. errno is kept. */
void hardware_resume(struct hardware_tally *tally);
void hardware_suspend(struct hardware_tally *tally);

/* A field's count, or -1 if it is unavailable. Sets `*scaled` if the count is an estimate, because
 * the event had to take turns with others, and otherwise leaves it alone. */
int64_t hardware_result(const struct hardware_tally *tally, enum hardware_field field,
                        bool *scaled);
