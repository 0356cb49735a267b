/* Judges each change of a comparison. */
#include "profile/comparison.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* The median of fewer than this many could be the one that changed. */
enum {
    LEAST_YARDSTICKS = 3
};

#define LEAST_QUIET_SHARE 0.2

const char *const change_kind_words[CHANGE_KINDS] = {"wall", "region", "function", "counter"};
const char *const verdict_words[VERDICTS] = {"",       "same",   "minor", "noise",
                                             "faster", "slower", "new",   "gone"};

enum measure change_measure(const struct change *change) {
    return change->kind == CHANGE_FUNCTION ? MEASURE_SELF : MEASURE_TOTAL;
}

double change_amount(const struct change *change, enum measure measure) {
    return change->typical[measure][1] - change->typical[measure][0];
}

double change_ratio(const struct change *change) {
    double before = fabs(change->typical[change_measure(change)][0]);
    return before > 0 ? change_amount(change, change_measure(change)) / before : NAN;
}

static double mean(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static void summarise(struct comparison *comparison) {
    struct sides sides = comparison->sides;
    FOR_EACH (change, comparison->changes) {
        for (size_t at = 0; at < 2 * (size_t)MEASURES; at++) {
            const double *values = change->values[at / 2] + (at % 2 ? sides.before : 0);
            size_t count = at % 2 ? sides.after : sides.before;
            change->typical[at / 2][at % 2] =
                change->kind == CHANGE_COUNTER || at / 2 == MEASURE_CALLS
                    ? mean(values, count)
                    : typical_time(comparison->job, values, count);
        }
    }
}

static double least_amount(const struct comparison *comparison) {
    return typical_time(comparison->job, comparison->busy_ns, comparison->sides.before) *
           (double)comparison->gate.least_share / 1e6;
}

static int by_size(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* How much longer than usual a run took: the median over the large rows of one kind, or NaN. */
static double slowdown_of(const struct comparison *comparison, enum change_kind kind,
                          enum measure measure, size_t run) {
    double least =
        typical_time(comparison->job, comparison->busy_ns, comparison->sides.before) / 100;
    ARRAY(double) ratios = {0};
    FOR_EACH (change, comparison->changes) {
        double usual = change->typical[measure][0];
        if (change->kind == kind && change->typical[MEASURE_SELF][0] > least && usual > 0 &&
            change->values[measure][run] > 0)
            *ARRAY_PUSH(comparison->job, ratios) = change->values[measure][run] / usual;
    }
    size_t count = ratios.count;
    if (count < LEAST_YARDSTICKS)
        return NAN;
    qsort(ratios.items, count, sizeof *ratios.items, by_size);
    return (ratios.items[count / 2] + ratios.items[(count - 1) / 2]) / 2;
}

static void take_out_the_machine(struct comparison *comparison) {
    struct job *job = comparison->job;
    struct sides sides = comparison->sides;
    enum change_kind kind = comparison->judges_functions ? CHANGE_FUNCTION : CHANGE_REGION;
    double *factors = job_alloc(job, sides.before + sides.after, sizeof *factors);
    for (size_t run = 0; run < sides.before + sides.after; run++) {
        factors[run] = slowdown_of(comparison, kind, MEASURE_SELF, run);
        if (isnan(factors[run]))
            job_fail(job, EINVAL,
                     "--relative needs %d %ss that are in every run and each take over 1%% of it",
                     LEAST_YARDSTICKS, change_kind_words[kind]);
        /* Waiting for a busy machine lengthens neither the samples nor the shortest calls. */
        double sampled = slowdown_of(comparison, CHANGE_FUNCTION, MEASURE_SELF, run);
        double quiet = slowdown_of(comparison, CHANGE_REGION, MEASURE_QUIET, run);
        FOR_EACH (change, comparison->changes) {
            for (size_t i = 0; change->kind != CHANGE_COUNTER && i < MEASURES; i++) {
                double own = change->kind == CHANGE_FUNCTION ? sampled
                             : i == MEASURE_QUIET            ? quiet
                                                             : NAN;
                if (i != MEASURE_CALLS)
                    change->values[i][run] /= isnan(own) ? factors[run] : own;
            }
        }
    }
    comparison->machine_slowdown = typical_time(job, factors + sides.before, sides.after) /
                                   typical_time(job, factors, sides.before);
    summarise(comparison);
}

static bool is_judged(const struct comparison *comparison, const struct change *change) {
    return change->kind != CHANGE_COUNTER &&
           (change->kind != CHANGE_FUNCTION || comparison->judges_functions);
}

/* Noise seldom reaches every call, so the shortest often shows a change that the total hides. It
 * must stand for much of the total, and have passed the threshold itself. */
static bool quiet_speaks(const struct comparison *comparison, const struct change *change) {
    const double *quiet = change->typical[MEASURE_QUIET];
    const double *total = change->typical[MEASURE_TOTAL];
    return quiet[0] > total[0] * LEAST_QUIET_SHARE && quiet[1] > total[1] * LEAST_QUIET_SHARE &&
           fabs(quiet[1] - quiet[0]) > quiet[0] * (double)comparison->gate.threshold / 1e6;
}

/* Tests the changes that are large enough to matter, for a rise or else for a fall. */
static void test(struct comparison *comparison, bool rise) {
    struct job *job = comparison->job;
    struct sides sides = comparison->sides;
    size_t runs = sides.before + sides.after;
    double least = least_amount(comparison);
    ARRAY(const double *) series = {0};
    ARRAY(struct change *) tested = {0};
    FOR_EACH (change, comparison->changes) {
        enum measure measure = change_measure(change);
        if (!is_judged(comparison, change) || !change->seen[0] || !change->seen[1] ||
            MAX(change->typical[measure][0], change->typical[measure][1]) < least)
            continue;
        for (bool more = true; more; measure = MEASURE_QUIET) {
            double *values = job_alloc(job, runs, sizeof *values);
            for (size_t run = 0; run < runs; run++)
                values[run] = change->values[measure][rise ? run : (run + sides.before) % runs];
            *ARRAY_PUSH(job, series) = values;
            *ARRAY_PUSH(job, tested) = change;
            more = measure != MEASURE_QUIET && quiet_speaks(comparison, change);
        }
    }
    double *chances = job_alloc(job, tested.count, sizeof *chances);
    rise_chances(job, rise ? sides : (struct sides){sides.after, sides.before}, series.items,
                 series.count, chances);
    for (size_t i = 0; i < tested.count; i++) {
        struct change *change = tested.items[i];
        if ((change_amount(change, change_measure(change)) >= 0) == rise &&
            !(change->chance < chances[i]))
            change->chance = chances[i];
    }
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
    if (change->kind == CHANGE_FUNCTION && more * more < 9 * (samples[0] + samples[1]))
        return false;
    return slow > fast * (1 + (double)comparison->gate.noise / 1e6);
}

static enum verdict verdict_of(const struct comparison *comparison, const struct change *change,
                               double least) {
    if (change->seen[0] != change->seen[1])
        return change->seen[1] ? VERDICT_NEW : VERDICT_GONE;
    if (!is_judged(comparison, change))
        return VERDICT_NONE;
    double amount = change_amount(change, change_measure(change));
    double before = change->typical[change_measure(change)][0];
    if (fabs(amount) <= before * (double)comparison->gate.threshold / 1e6)
        return VERDICT_SAME;
    if (fabs(amount) < least)
        return VERDICT_MINOR;
    if (sides_suffice(comparison->sides) ? !(change->chance <= SIGNIFICANT)
                                         : !is_beyond_assumed_noise(comparison, change, amount > 0))
        return VERDICT_NOISE;
    return amount > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}

/* Self time points at the code that changed, and not at all that calls it. */
static double weight_of(const struct change *change) {
    if (change->kind != CHANGE_COUNTER)
        return fabs(change_amount(change, MEASURE_SELF));
    const double *values = change->typical[MEASURE_TOTAL];
    double larger = MAX(fabs(values[0]), fabs(values[1]));
    return larger > 0 ? fabs(values[1] - values[0]) / larger : 0;
}

static int by_weight(const void *left, const void *right) {
    const struct change *a = left;
    const struct change *b = right;
    int order =
        a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(weight_of(b), weight_of(a));
    order = order ? order : COMPARE(a->row, b->row);
    return order ? order : COMPARE(a->name, b->name);
}

void comparison_judge(struct comparison *comparison, struct gate gate) {
    comparison->gate = gate;
    FOR_EACH (change, comparison->changes)
        change->chance = NAN;
    summarise(comparison);
    if (gate.relative)
        take_out_the_machine(comparison);
    if (sides_suffice(comparison->sides)) {
        test(comparison, true);
        test(comparison, false);
    }
    double least = least_amount(comparison);
    FOR_EACH (change, comparison->changes) {
        change->verdict = verdict_of(comparison, change, least);
        comparison->regressions += change->verdict == VERDICT_SLOWER;
    }
    qsort(comparison->changes.items, comparison->changes.count, sizeof(struct change), by_weight);
}
