/* Finds calls with a long tail, and regions that are too short to be worth timing. */
#include "reader/report/findings.h"
#include "base/text.h"
#include "reader/table/units.h"
#include "reader/topics/regions/regions.h"

enum {
    TAIL_FACTOR = 10, /* A call this many times the median is slow. */
    TAIL_LEAST_CALLS = 100,
    TAIL_LEAST_SLOW = 3,
    SHORT_FACTOR = 10, /* A region is too short under this many times the cost of recording it. */
};

struct tail {
    uint32_t row;
    double at_stake_ns;
    double median_ns;
    int64_t slow_calls;
};

static double threads_of(const struct figures *figures) {
    return (double)MAX(figures->threads, 1);
}

/* The time of the slow calls, but for each thread's longest, which may be its warm-up. */
static double count_slow_calls(const struct figures *figures, struct tail *tail) {
    const struct histogram *lengths = &figures->lengths;
    int64_t spared = figures->threads;
    double sum = 0;
    for (size_t i = lengths->buckets.count; i-- > 0;) {
        const struct tally_item *item = &lengths->buckets.items[i];
        double ns = (double)histogram_length(lengths, item->key);
        if (ns <= TAIL_FACTOR * tail->median_ns)
            break;
        int64_t left_out = MIN(spared, item->value);
        spared -= left_out;
        sum += ns * (double)(item->value - left_out);
        tail->slow_calls = capped_sum(tail->slow_calls, item->value);
    }
    return sum;
}

static struct tail tail_of(const struct table *table, uint32_t row) {
    const struct figures *figures = figures_at(table, row);
    struct tail tail = {.row = row};
    double timed = (double)figures->lengths.count;
    if (timed < TAIL_LEAST_CALLS || figures->mpi_ns > figures->total_ns / 2)
        return tail;
    tail.median_ns = (double)histogram_percentile(&figures->lengths, 50);
    double slow_ns = count_slow_calls(figures, &tail);
    /* More slow calls are another size of work, and fewer are the machine's interruptions. */
    double share = (double)tail.slow_calls / timed;
    if (tail.slow_calls - figures->threads < TAIL_LEAST_SLOW || share < 0.001 || share > 0.05)
        return tail;
    double excess_ns = slow_ns - (double)(tail.slow_calls - figures->threads) * tail.median_ns;
    /* The untimed calls have their slow ones too, but no more than the total has room for. */
    if (figures->calls > figures->lengths.count)
        excess_ns = MIN(excess_ns * (double)figures->calls / timed,
                        (double)figures->total_ns - (double)figures->calls * tail.median_ns);
    tail.at_stake_ns = excess_ns / threads_of(figures);
    return tail;
}

static void find_tail(struct report *report, const struct table *table, double least_ns) {
    /* The time of a row's children that run now and then, such as a checkpoint. */
    double *rare_ns = arena_alloc(report->arena, table->rows.count, sizeof *rare_ns);
    struct tail worst = {0};
    /* Children come first here, and a parent's tail is news only if it is clearly larger. */
    for (uint32_t row = (uint32_t)table->rows.count; --row > 0;) {
        const struct figures *figures = figures_at(table, row);
        uint32_t parent = table->rows.items[row].parent;
        bool rare = figures->calls <= figures_at(table, parent)->calls / 10;
        rare_ns[parent] += rare ? (double)figures->total_ns : rare_ns[row];
        struct tail tail = tail_of(table, row);
        tail.at_stake_ns -= rare_ns[row] / threads_of(figures);
        if (tail.at_stake_ns > 1.25 * worst.at_stake_ns &&
            !patterns_match("omp barrier*,omp taskwait,omp taskgroup", table_label(table, row)))
            worst = tail;
    }
    arena_free(rare_ns);
    const struct figures *figures = figures_at(table, worst.row);
    bool estimated = figures->calls > figures->lengths.count;
    report_find(
        report,
        (struct finding){"long_tail", worst.at_stake_ns, least_ns, estimated, table,
                         .row = worst.row},
        "Calls of %s have a long tail: %s of %s%s take over ten times the median of %s, and "
        "up to %s",
        row_shown(table, worst.row), COUNT(worst.slow_calls), COUNT(figures->lengths.count),
        estimated ? " timed ones" : "", TIME(worst.median_ns), TIME(figures->lengths.max_ns));
}

static double cost_of(const struct profile *profile, const struct figures *figures) {
    return recording_cost_ns((uint64_t)figures->calls,
                             (uint64_t)(figures->calls - figures->lengths.count),
                             profile->readings_ns / (double)MAX(profile->calls, 1));
}

static void find_too_short(struct report *report, const struct table *table, double least_ns) {
    const struct figures *most = NULL; /* The one with the most calls. */
    double all_ns = 0;
    double threads = 1;
    uint64_t others = 0;
    FOR_RECORDS (const struct figures, figures, table) {
        double cost_ns = cost_of(report->profile, figures);
        if (figures->mpi_ns || (double)figures->total_ns >= SHORT_FACTOR * cost_ns)
            continue;
        all_ns += cost_ns;
        threads = MAX(threads, threads_of(figures));
        others += most != NULL;
        most = !most || figures->calls > most->calls ? figures : most;
    }
    if (!most)
        return;
    uint32_t row = table_row_of(table, most);
    bool thinned = most->calls > most->lengths.count;
    const char *work = thinned ? "counting" : "timing";
    report_find(report,
                (struct finding){"too_short", all_ns / threads, least_ns,
                                 most->total_error.estimates, table, .row = row},
                "Calls of %s%s are too short to be worth %s: its %s calls take %s each, and %s one "
                "costs about %s%s",
                row_shown(table, row),
                others ? arena_format(report->arena, " (and %s more)", COUNT(others)) : "", work,
                COUNT(most->calls),
                ESTIMATE((double)most->total_ns / (double)most->calls, UNIT_TIME,
                         most->total_error.estimates),
                work, TIME(cost_of(report->profile, most) / (double)most->calls),
                thinned                         ? "; leave it out"
                : report->profile->budget.share ? "; a smaller --budget times fewer"
                                                : "; --budget 1% times only some");
}

void regions_find(struct report *report, void *state) {
    const struct table *table = ((struct regions *)state)->timed.table;
    double least_ns = LEAST_SHARE * (double)report->profile->wall_ns;
    find_tail(report, table, least_ns);
    find_too_short(report, table, least_ns);
}
