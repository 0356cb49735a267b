/* Clock readings as nanoseconds, while the program runs.
 *
 * A worker takes the rate from the process's first anchor and a fresh one. It takes it again when
 * the time since the first has doubled, or after a second, so the error stays that of an anchor. */
#pragma once

#include "recorder/task/state/state.h"

/* Fixed point leaves the program's floating-point flags alone. */
enum {
    SCALE_BITS = 48
};

void ticks_measure(struct worker *worker);

/* Makes the worker's rate good for readings up to `now`. The process has a header. */
ALWAYS_INLINE void ticks_renew(struct worker *worker, uint64_t now) {
    if (UNLIKELY(now > worker->scale_until))
        ticks_measure(worker);
}

ALWAYS_INLINE int64_t ticks_duration_ns(const struct worker *worker, int64_t ticks) {
    __int128_t half = (__int128_t)1 << (SCALE_BITS - 1);
    return (int64_t)(((__int128_t)ticks * (int64_t)worker->scale + half) >> SCALE_BITS);
}

/* A reading as measurements give it, with 0 as TAKT_TIME_UNSET. */
ALWAYS_INLINE int64_t ticks_moment_ns(const struct worker *worker, uint64_t ticks) {
    uint64_t origin = process->store.header->first.ticks;
    return ticks ? ticks_duration_ns(worker, (int64_t)(ticks - origin)) : TAKT_TIME_UNSET;
}

/* The reading at a time on CLOCK_MONOTONIC. */
uint64_t ticks_at(const struct worker *worker, int64_t monotonic_ns);
