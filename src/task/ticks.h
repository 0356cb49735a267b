/* Clock readings as nanoseconds, while the program runs.
 *
 * A worker takes the rate from the process's first anchor and a fresh one. It takes it again when
 * the time since the first has doubled, or after a second, so the error stays that of an anchor. */
#pragma once

#include "task/state.h"

/* Makes the worker's rate good for readings up to `now`. The process has a header. */
void ticks_renew(struct worker *worker, uint64_t now);

int64_t ticks_duration_ns(const struct worker *worker, int64_t ticks);

/* A reading as measurements give it, with 0 as TAKT_TIME_UNSET. */
int64_t ticks_moment_ns(const struct worker *worker, uint64_t ticks);

/* The reading at a time on CLOCK_MONOTONIC. */
uint64_t ticks_at(const struct worker *worker, int64_t monotonic_ns);
