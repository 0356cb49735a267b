#include "recorder/task/state/ticks.h"

#include <takt/measurement.h>

enum {
    SECOND = 1000000000
};

static const struct anchor *origin(void) {
    return &process->store.header->first;
}

void ticks_measure(struct worker *worker) {
    struct anchor fresh = clock_anchor(recorder.clock);
    int64_t ticks = (int64_t)(fresh.ticks - origin()->ticks);
    int64_t ns = fresh.monotonic_ns - origin()->monotonic_ns;
    bool usable = ticks > 0 && ns > 0;
    worker->scale = usable ? (uint64_t)(((__int128_t)ns << SCALE_BITS) / ticks) : 0;
    worker->scale = worker->scale ? worker->scale : UINT64_C(1) << SCALE_BITS;
    worker->scale_until = fresh.ticks + (usable ? (uint64_t)(ticks / (1 + ns / SECOND)) : 0);
}

uint64_t ticks_at(const struct worker *worker, int64_t monotonic_ns) {
    __int128_t ns = (__int128_t)monotonic_ns - origin()->monotonic_ns;
    return origin()->ticks + (uint64_t)(ns * ((__int128_t)1 << SCALE_BITS) / worker->scale);
}

int64_t takt_measurement_now(void) {
    struct worker *worker = process_header() ? worker_enter() : NULL;
    if (!worker)
        return TAKT_TIME_UNSET;
    uint64_t now = recorder_ticks();
    ticks_renew(worker, now);
    int64_t ns = ticks_moment_ns(worker, now);
    worker_leave(worker);
    return ns;
}
