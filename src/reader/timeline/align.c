/* Each message is a linear inequality in its two hosts' offsets and drifts. Offsets are first
 * pushed along the routes, which is enough where no clock drifts. Then the solution is projected
 * onto one broken inequality after another, which reaches a point that keeps them all if there is
 * one. */
#include "reader/timeline/align.h"

#include <math.h>
#include <stdlib.h>

/* Room for the rounding of times to whole nanoseconds. */
#define LEAST_LATENCY_NS 4.0
/* Far more than any real clock has. It keeps damaged data from turning time round. */
#define MOST_DRIFT 0.05

enum {
    MOST_STEPS = 200000000,
    MOST_SWEEPS = 200000
};

static double latency(const struct crossing *crossing) {
    return crossing->arrived_ns - crossing->sent_ns;
}

static uint64_t route(uint32_t from, uint32_t to) {
    return (uint64_t)from << 32 | to;
}

static int by_route(const void *left, const void *right) {
    const struct crossing *a = left;
    const struct crossing *b = right;
    int order = COMPARE(route(a->from, a->to), route(b->from, b->to));
    order = order ? order : COMPARE(a->sent_ns, b->sent_ns);
    return order ? order : COMPARE(a->arrived_ns, b->arrived_ns);
}

static bool same_route(const struct crossing *a, const struct crossing *b) {
    return a->from == b->from && a->to == b->to;
}

/* Only the lower convex hull of a route's latencies over time can bind. Returns how many stay. */
static size_t keep_hulls(struct crossing *all, size_t count) {
    qsort(all, count, sizeof *all, by_route);
    size_t kept = 0;
    for (const struct crossing *next = all; next < all + count; next++) {
        for (; kept >= 2 && same_route(&all[kept - 2], next); kept--) {
            const struct crossing *a = &all[kept - 2];
            const struct crossing *b = &all[kept - 1];
            if ((latency(b) - latency(a)) * (next->sent_ns - a->sent_ns) <
                (latency(next) - latency(a)) * (b->sent_ns - a->sent_ns))
                break;
        }
        all[kept++] = *next;
    }
    return kept;
}

struct solution {
    double shift_ns;
    double slope_ns; /* What the drift adds at the end of the time that has messages. */
};

/* Moves each receiver on until its messages come late enough. Returns whether none had to move. */
static bool push_receivers(struct solution *hosts, const struct crossing *all, size_t count) {
    bool kept = true;
    for (const struct crossing *crossing = all; crossing < all + count; crossing++) {
        double least = hosts[crossing->from].shift_ns - latency(crossing) + LEAST_LATENCY_NS;
        if (hosts[crossing->to].shift_ns < least) {
            hosts[crossing->to].shift_ns = least + LEAST_LATENCY_NS;
            kept = false;
        }
    }
    return kept;
}

/* One sweep of projections, with times from -1 to 1. Returns whether nothing was broken. */
static bool project(struct solution *hosts, const struct crossing *all, size_t count,
                    double centre_ns, double half_ns) {
    bool kept = true;
    for (const struct crossing *crossing = all; crossing < all + count; crossing++) {
        struct solution *from = &hosts[crossing->from];
        struct solution *to = &hosts[crossing->to];
        double sent = (crossing->sent_ns - centre_ns) / half_ns;
        double arrived = (crossing->arrived_ns - centre_ns) / half_ns;
        double slack = latency(crossing) + to->shift_ns + to->slope_ns * arrived - from->shift_ns -
                       from->slope_ns * sent;
        if (slack >= LEAST_LATENCY_NS)
            continue;
        /* Going past the boundary is quicker than creeping up to it. */
        double step = 1.5 * (2 * LEAST_LATENCY_NS - slack) / (2 + sent * sent + arrived * arrived);
        to->shift_ns += step;
        to->slope_ns += step * arrived;
        from->shift_ns -= step;
        from->slope_ns -= step * sent;
        kept = false;
    }
    return kept;
}

void align_clocks(struct arena *arena, struct clocks *clocks, struct crossing *crossings,
                  size_t count) {
    if (!count || !(count = keep_hulls(crossings, count)))
        return;
    size_t host_count = clocks->hosts.count;
    struct solution *hosts = arena_alloc(arena, host_count, sizeof *hosts);
    for (size_t left = MIN(host_count, MOST_STEPS / count + 1); left; left--)
        if (push_receivers(hosts, crossings, count))
            break;
    double first_ns = INFINITY;
    double last_ns = -INFINITY;
    for (struct crossing *crossing = crossings; crossing < crossings + count; crossing++) {
        crossing->sent_ns += hosts[crossing->from].shift_ns;
        crossing->arrived_ns += hosts[crossing->to].shift_ns;
        first_ns = MIN(first_ns, crossing->sent_ns);
        last_ns = MAX(last_ns, crossing->sent_ns);
    }
    for (size_t i = 0; i < host_count; i++) {
        clocks_correct(&clocks->hosts.items[i], hosts[i].shift_ns, 0, 0);
        hosts[i].shift_ns = 0;
    }

    double centre_ns = (first_ns + last_ns) / 2;
    double half_ns = MAX((last_ns - first_ns) / 2, 1);
    for (size_t left = MIN(MOST_SWEEPS, MOST_STEPS / count + 1); left; left--)
        if (project(hosts, crossings, count, centre_ns, half_ns))
            break;
    for (size_t i = 0; i < host_count; i++) {
        double drift = hosts[i].slope_ns / half_ns;
        clocks_correct(&clocks->hosts.items[i], hosts[i].shift_ns,
                       MAX(MIN(drift, MOST_DRIFT), -MOST_DRIFT), centre_ns);
    }
    arena_free(hosts);
}
