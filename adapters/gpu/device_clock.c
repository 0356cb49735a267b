#include "device_clock.h"

#include "recorder/adapter_api/adapter.h"

enum {
    LEAST_STEP_NS = 100000,
    TRIES = 3
};

/* The device's clock less CLOCK_MONOTONIC. Only a step changes it, so gaps between records stay
 * exact.
 */
static struct {
    int64_t current;
    int64_t before_step;
    int64_t uncertainty; /* How far `current` may be out. */
    bool known;
} offset;

static device_clock_reader *read_device;
static struct anchor now;
static double ticks_per_ns = 1;

static void compare_once(void) {
    uint64_t timestamp = 0;
    int64_t before_ns = clock_ns(CLOCK_MONOTONIC);
    if (!read_device(&timestamp))
        return;
    int64_t uncertainty = (clock_ns(CLOCK_MONOTONIC) - before_ns) / 2;
    int64_t seen = (int64_t)(timestamp - (uint64_t)(before_ns + uncertainty));
    int64_t change = seen > offset.current ? seen - offset.current : offset.current - seen;
    bool stepped = offset.known && change > LEAST_STEP_NS + uncertainty + offset.uncertainty;
    if (offset.known && !stepped &&
        (offset.uncertainty < LEAST_STEP_NS / 10 || uncertainty >= offset.uncertainty))
        return;
    offset.before_step = stepped ? offset.current : offset.known ? offset.before_step : seen;
    offset.current = seen;
    offset.uncertainty = uncertainty;
    offset.known = true;
}

void device_clock_set_up(device_clock_reader *reader) {
    read_device = reader;
    device_clock_renew();
}

void device_clock_renew(void) {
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

int64_t device_clock_monotonic(uint64_t timestamp, int64_t earliest_ns) {
    int64_t current_ns = (int64_t)(timestamp - (uint64_t)offset.current);
    int64_t earlier_ns = (int64_t)(timestamp - (uint64_t)offset.before_step);
    return misfit(earlier_ns, earliest_ns) < misfit(current_ns, earliest_ns) ? earlier_ns
                                                                             : current_ns;
}

uint64_t device_clock_ticks(int64_t monotonic_ns) {
    double ticks = (double)(monotonic_ns - now.monotonic_ns) * ticks_per_ns;
    return now.ticks + (uint64_t)(int64_t)MAX(MIN(ticks, 1e18), -(double)now.ticks);
}
