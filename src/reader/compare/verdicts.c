/* Judges each change of a comparison. */
#include "reader/compare/comparison.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum measure change_measure(const struct change *change) {
    return change->kind == CHANGE_SAMPLED ? MEASURE_SELF : MEASURE_TOTAL;
}

double change_amount(const struct change *change, enum measure measure) {
    return change->typical[measure][1] - change->typical[measure][0];
}

bool change_is_new(const struct change *change) {
    const double *times = change->typical[change_measure(change)];
    return change->kind != CHANGE_AMOUNT && times[1] > 100 * times[0];
}

double change_ratio(const struct change *change) {
    double before = fabs(change->typical[change_measure(change)][0]);
    return before > 0 && !change_is_new(change)
               ? change_amount(change, change_measure(change)) / before
               : NAN;
}

bool change_is_estimate(const struct change *change, enum measure measure, bool after) {
    return change->typical[measure == MEASURE_SELF ? MEASURE_SELF_ERROR : MEASURE_ERROR][after] > 0;
}

double change_doubt(const struct change *change) {
    const double *errors = change->typical[MEASURE_ERROR];
    return (errors[0] + errors[1]) / MAX(change->typical[MEASURE_TOTAL][0], 1);
}

static bool is_same_size(struct job_size a, struct job_size b) {
    return a.ranks == b.ranks && a.threads == b.threads;
}

/* Sums over more ranks or threads would look slower. */
static void average_if_sizes_differ(struct comparison *comparison) {
    struct sides sides = comparison->sides;
    const struct job_size *sizes = comparison->sizes;
    size_t runs = sides.before + sides.after;
    for (size_t run = 0; run < runs; run++)
        if (!is_same_size(sizes[run], sizes[run < sides.before ? 0 : sides.before]))
            return;
    if (is_same_size(sizes[0], sizes[sides.before]))
        return;
    comparison->per = sizes[0].threads > 1 || sizes[sides.before].threads > 1 ? "thread" : "rank";
    for (size_t run = 0; run < runs; run++) {
        double all = (double)MAX(sizes[run].ranks * sizes[run].threads, 1);
        comparison->busy_ns[run] /= all;
        FOR_EACH (change, comparison->changes) {
            double own = change->values[MEASURE_THREADS][run];
            bool is_sum = change->kind != CHANGE_AMOUNT && !change->section->schema->single;
            for (enum measure i = 0; is_sum && i < MEASURES; i++)
                if (i != MEASURE_OUTLIER && (i != MEASURE_CALLS || change->kind != CHANGE_SAMPLED))
                    change->values[i][run] /= own > 0 ? own : all;
        }
    }
}

static void summarise(struct comparison *comparison) {
    struct sides sides = comparison->sides;
    FOR_EACH (change, comparison->changes) {
        for (size_t at = 0; at < 2 * (size_t)MEASURES; at++) {
            const double *values = change->values[at / 2] + (at % 2 ? sides.before : 0);
            size_t count = at % 2 ? sides.after : sides.before;
            change->typical[at / 2][at % 2] =
                change->kind == CHANGE_AMOUNT || at / 2 == MEASURE_CALLS || at / 2 >= MEASURE_ERROR
                    ? mean_of(values, count)
                    : typical_time(comparison->arena, values, count);
        }
    }
}

static double share_of_run(const struct comparison *comparison, double share) {
    return typical_time(comparison->arena, comparison->busy_ns, comparison->sides.before) * share;
}

static void take_out_the_machine(struct comparison *comparison) {
    struct arena *arena = comparison->arena;
    struct sides sides = comparison->sides;
    const double *main = comparison_factors(comparison);
    if (!main)
        arena_fail(arena, EINVAL,
                   "--relative needs %d %ss that are in every run and each take over 1%% of it",
                   LEAST_REFERENCES, comparison->judges_functions ? "function" : "region");
    FOR_EACH (change, comparison->changes) {
        for (enum measure i = 0; change->kind != CHANGE_AMOUNT && i < MEASURES; i++) {
            const double *factors = change_factors(comparison, change, i);
            for (size_t run = 0; i != MEASURE_CALLS && run < sides.before + sides.after; run++)
                change->values[i][run] /= factors[run];
        }
    }
    comparison->machine_slowdown = typical_time(arena, main + sides.before, sides.after) /
                                   typical_time(arena, main, sides.before);
    summarise(comparison);
}

bool comparison_has_verdicts(const struct comparison *comparison) {
    FOR_EACH (section, comparison->sections)
        if ((*section)->judged)
            return true;
    return false;
}

bool change_is_judged(const struct comparison *comparison, const struct change *change) {
    return change->section->judged &&
           (change->kind != CHANGE_SAMPLED || comparison->judges_functions || comparison->table);
}

/* With too few runs for a test, every slower run must be clearly slower than every faster one. */
static bool is_beyond_assumed_noise(const struct comparison *comparison,
                                    const struct change *change, bool rise) {
    struct sides sides = comparison->sides;
    const double *values = change->values[change_measure(change)];
    double slow = INFINITY;
    double fast = 0;
    for (size_t run = 0; run < sides.before + sides.after; run++) {
        if ((run >= sides.before) == rise)
            slow = MIN(slow, values[run] - change->values[MEASURE_OUTLIER][run]);
        else
            fast = MAX(fast, values[run]);
    }
    /* Three standard deviations of the difference of two counts of samples. */
    const double *samples = change->typical[MEASURE_CALLS];
    double more = samples[1] - samples[0];
    if (change->kind == CHANGE_SAMPLED && !comparison->per &&
        more * more < 9 * (samples[0] + samples[1]))
        return false;
    return slow > fast * (1 + (double)comparison->gate.noise / 1e6);
}

static enum verdict verdict_of(const struct comparison *comparison, const struct change *change) {
    if (change->seen[0] != change->seen[1])
        return change->seen[1] ? VERDICT_NEW : VERDICT_GONE;
    if (!change_is_judged(comparison, change))
        return VERDICT_NONE;
    double amount = change_amount(change, change_measure(change));
    double before = change->typical[change_measure(change)][0];
    if (fabs(amount) <= before * (double)comparison->gate.threshold / 1e6)
        return VERDICT_SAME;
    if (fabs(amount) < comparison->least_ns)
        return VERDICT_MINOR;
    if (sides_suffice(comparison->sides) || fabs(amount) <= before * change_doubt(change) ||
        !is_beyond_assumed_noise(comparison, change, amount > 0))
        return VERDICT_NOISE;
    return amount > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}

/* Self time points at the code that changed, and not at all that calls it. */
static double weight_of(const struct change *change) {
    if (change->kind != CHANGE_AMOUNT)
        return fabs(change_amount(change, MEASURE_SELF));
    const double *values = change->typical[MEASURE_TOTAL];
    double larger = MAX(fabs(values[0]), fabs(values[1]));
    return larger > 0 ? fabs(values[1] - values[0]) / larger : 0;
}

static int by_weight(const void *left, const void *right) {
    const struct change *a = left;
    const struct change *b = right;
    int order = COMPARE(weight_of(b), weight_of(a));
    return order ? order : COMPARE(a->row, b->row);
}

void comparison_judge(struct comparison *comparison, struct gate gate) {
    comparison->gate = gate;
    FOR_EACH (change, comparison->changes)
        change->chance = change->net_ratio = NAN;
    average_if_sizes_differ(comparison);
    summarise(comparison);
    comparison->least_ns = share_of_run(comparison, (double)gate.least_share / 1e6);
    comparison_gauge_machine(comparison, share_of_run(comparison, 0.01));
    if (gate.relative)
        take_out_the_machine(comparison);
    comparison_test(comparison);
    FOR_EACH (change, comparison->changes) {
        if (!change->verdict)
            change->verdict = verdict_of(comparison, change);
        change->fails = change->verdict == VERDICT_SLOWER;
        comparison->regressions += change->fails;
        if (change_is_new(change)) {
            change->verdict = VERDICT_NEW;
            change->net_ratio = NAN;
        }
        if (change->verdict != VERDICT_NOISE)
            change->runs_needed = 0;
    }
    if (comparison->changes.count)
        qsort(comparison->changes.items, comparison->changes.count, sizeof(struct change),
              by_weight);
}
