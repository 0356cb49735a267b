/* Launches that a task is waiting to hear of. Each is known by its origin's arrow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* At a launch, on the task's thread. `single` says that it will have exactly one record. Returns
 * whether a task is waiting. */
bool tasks_launch(uint64_t arrow, bool single);

/* The launch has been refused, with this code of the driver's. */
void tasks_failed(uint64_t arrow, int64_t code);

/* A record of the launch has come. Times are on CLOCK_MONOTONIC, or TAKT_TIME_UNSET. */
void tasks_ran(uint64_t arrow, int64_t start_ns, int64_t end_ns);

/* What is known of the records that have not come. */
enum flush_state {
    FLUSH_PENDING,  /* The vendor's tracer still has buffers. */
    FLUSH_EMPTY,    /* It has none. */
    FLUSH_DROPPING, /* It has none, and has dropped records. */
    FLUSH_OVER,
};

/* After a flush, ends the launches that are over. That runs the program's callbacks, so the caller
 * holds no lock and is outside own_begin. */
void tasks_settle(enum flush_state flush);
