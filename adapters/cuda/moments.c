#include "moments.h"

#include "library.h"

enum {
    LEAST_STEP_NS = 100000,
    TRIES = 3
};

/* CUPTI's clock less CLOCK_MONOTONIC. Only a step changes it, so gaps between records stay exact.
 */
static struct {
    int64_t current;
    int64_t before_step;
    int64_t doubt; /* How far `current` may be out. */
    bool known;
} offset;

static struct anchor now;
static double ticks_per_ns = 1;

static void compare_once(void) {
    uint64_t timestamp = 0;
    int64_t before_ns = clock_ns(CLOCK_MONOTONIC);
    if (library_abandoned() || cupti.GetTimestamp(&timestamp) != CUPTI_SUCCESS)
        return;
    int64_t doubt = (clock_ns(CLOCK_MONOTONIC) - before_ns) / 2;
    int64_t seen = (int64_t)(timestamp - (uint64_t)(before_ns + doubt));
    int64_t change = seen > offset.current ? seen - offset.current : offset.current - seen;
    bool stepped = offset.known && change > LEAST_STEP_NS + doubt + offset.doubt;
    if (offset.known && !stepped && (offset.doubt < LEAST_STEP_NS / 10 || doubt >= offset.doubt))
        return;
    offset.before_step = stepped ? offset.current : offset.known ? offset.before_step : seen;
    offset.current = seen;
    offset.doubt = doubt;
    offset.known = true;
}

void moments_renew(void) {
    for (int i = 0; i < TRIES; i++)
        compare_once();
    const struct process_header *header = takt_adapter_header();
    now = takt_adapter_anchor();
    if (header && now.monotonic_ns > header->first.monotonic_ns)
        ticks_per_ns = (double)(now.ticks - header->first.ticks) /
                       (double)(now.monotonic_ns - header->first.monotonic_ns);
}

/* How far a moment lies outside the time from `earliest_ns` until now. */
static int64_t misfit(int64_t ns, int64_t earliest_ns) {
    return MAX(MAX(earliest_ns - ns, ns - now.monotonic_ns), 0);
}

int64_t moments_monotonic(uint64_t timestamp, int64_t earliest_ns) {
    int64_t current_ns = (int64_t)(timestamp - (uint64_t)offset.current);
    int64_t earlier_ns = (int64_t)(timestamp - (uint64_t)offset.before_step);
    return misfit(earlier_ns, earliest_ns) < misfit(current_ns, earliest_ns) ? earlier_ns
                                                                             : current_ns;
}

uint64_t moments_ticks(int64_t monotonic_ns) {
    double ticks = (double)(monotonic_ns - now.monotonic_ns) * ticks_per_ns;
    return now.ticks + (uint64_t)(int64_t)MAX(MIN(ticks, 1e18), -(double)now.ticks);
}
