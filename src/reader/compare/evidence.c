/* Tests each change of a comparison against the noise of its runs. */
#include "reader/compare/comparison.h"

#include "base/libm.h"

#include <errno.h>

#define SIGNIFICANT 0.05

/* The share of a total that its capped time must be, to speak for it. */
#define LEAST_PART 0.1

/* One side is busier than the other if by this much, and by no greater chance than this. */
#define LEAST_BUSIER 0.1
#define BUSIER_CHANCE 0.005

/* The share of a machine's slowdown by which regions may differ in it. */
#define UNEVENNESS 0.15

/* Rises are of the logarithm of a time. */
struct test {
    struct change *change;
    enum measure measure;
    bool is_adjusted; /* For the machine's speed. Such a test follows the row's direct one. */
    struct contrast contrast;
    double face;   /* The rise before it was adjusted. */
    double margin; /* What is let off before the threshold applies. */
};

typedef ARRAY(struct test) test_list;

static struct test test_of(const struct comparison *comparison, struct change *change,
                           enum measure measure, bool is_adjusted) {
    struct sides sides = comparison->sides;
    size_t runs = sides.before + sides.after;
    const double *factors = change_factors(comparison, change, measure);
    double *logs = arena_alloc(comparison->arena, 2 * runs, sizeof *logs);
    double *machine = logs + runs;
    for (size_t run = 0; run < runs; run++) {
        logs[run] = libm()->log(MAX(change->values[measure][run], 1));
        machine[run] = factors ? libm()->log(factors[run]) : 0;
    }
    struct test test = {change, measure, is_adjusted, .face = rise_of(sides, logs)};
    if (comparison->gate.relative)
        test.margin = UNEVENNESS * fabs(rise_of(sides, machine));
    for (size_t run = 0; is_adjusted && !comparison->gate.relative && run < runs; run++)
        logs[run] -= machine[run];
    if (is_adjusted) {
        test.contrast = contrast_adjusted(sides, logs, machine);
    } else if (sides_suffice(sides)) {
        test.contrast = contrast_direct(comparison->arena, sides, logs);
        test.face = test.contrast.rise;
    } else {
        /* What is assumed is the gap between two runs, which is about two deviations. */
        test.contrast = (struct contrast){test.face, .noise = (double)comparison->gate.noise / 2e6};
    }
    arena_free(logs);
    return test;
}

/* Whether one side clearly lost more time to interruptions. Those lengthen every call of a region
 * with long calls, and only the odd one of a region with short calls. */
static bool is_one_side_busier(const struct comparison *comparison) {
    size_t runs = comparison->sides.before + comparison->sides.after;
    const double *self = comparison->factors[BASIS_SELF];
    const double *capped = comparison->factors[BASIS_CAPPED];
    if (!self || !capped)
        return false;
    double *lost = arena_alloc(comparison->arena, runs, sizeof *lost);
    for (size_t run = 0; run < runs; run++)
        lost[run] = libm()->log(self[run] / capped[run]);
    struct contrast contrast = contrast_direct(comparison->arena, comparison->sides, lost);
    arena_free(lost);
    return fabs(contrast.rise) > LEAST_BUSIER &&
           contrast_chance(contrast, fabs(contrast.rise)) <= BUSIER_CHANCE;
}

/* Whether a part of a region's total is known for every run, and is enough to speak for it. */
static bool speaks(struct sides sides, const struct change *change, enum measure part) {
    for (size_t run = 0; run < sides.before + sides.after; run++)
        if (change->values[part][run] <= 0)
            return false;
    const double *total = change->typical[MEASURE_TOTAL];
    return change->typical[part][0] > total[0] * LEAST_PART &&
           change->typical[part][1] > total[1] * LEAST_PART;
}

static void add_tests(const struct comparison *comparison, struct change *change, bool caps,
                      test_list *tests) {
    enum measure measure = change_measure(change);
    *ARRAY_PUSH(comparison->arena, *tests) = test_of(comparison, change, measure, false);
    if (caps && speaks(comparison->sides, change, MEASURE_CAPPED))
        measure = MEASURE_CAPPED;
    if (sides_suffice(comparison->sides) && change_factors(comparison, change, measure))
        *ARRAY_PUSH(comparison->arena, *tests) = test_of(comparison, change, measure, true);
}

/* 1 or -1 if this is a change up or down that is worth a verdict, and else 0. */
static int way_of(const struct comparison *comparison, const struct test *test, double rise) {
    double share = fabs(libm()->exp(rise) - 1);
    double beyond = fabs(libm()->exp(copysign(MAX(fabs(rise) - test->margin, 0), rise)) - 1);
    if (beyond <= MAX((double)comparison->gate.threshold / 1e6, change_doubt(test->change)) ||
        share * test->change->typical[change_measure(test->change)][0] < comparison->least_ns)
        return 0;
    return rise > 0 ? 1 : -1;
}

/* Whether the whole time clearly has not moved that way by as much as the threshold. */
static bool rules_out(const struct comparison *comparison, struct contrast whole, int way) {
    double bound = 1 + way * (double)comparison->gate.threshold / 1e6;
    return contrast_chance(whole, way * (libm()->log(MAX(bound, 1e-9)) - whole.rise)) <=
           SIGNIFICANT;
}

static void note_runs_needed(const struct comparison *comparison, const struct test *test,
                             size_t tests) {
    struct sides sides = comparison->sides;
    size_t *needed = &test->change->runs_needed;
    if (!way_of(comparison, test, test->contrast.rise))
        return;
    size_t runs = runs_needed(fabs(test->contrast.rise) - test->margin,
                              MAX(test->contrast.noise, 1e-3), SIGNIFICANT / (double)tests);
    runs = MAX(runs, MIN(sides.before, sides.after) + 1);
    *needed = *needed ? MIN(*needed, runs) : runs;
}

void comparison_test(struct comparison *comparison) {
    if (!libm())
        arena_fail(comparison->arena, ENOENT, "cannot load libm, which the statistics need");
    bool suffice = sides_suffice(comparison->sides);
    bool caps = suffice && (!comparison->gate.relative || !is_one_side_busier(comparison));
    test_list tests = {0};
    FOR_EACH (change, comparison->changes) {
        const double *times = change->typical[change_measure(change)];
        if (change_is_judged(comparison, change) && change->seen[0] && change->seen[1] &&
            MAX(times[0], times[1]) >= comparison->least_ns)
            add_tests(comparison, change, caps, &tests);
    }
    struct contrast whole = {0};
    FOR_EACH (test, tests) {
        struct change *change = test->change;
        note_runs_needed(comparison, test, tests.count);
        if (!test->is_adjusted)
            whole = test->contrast;
        double rise = test->contrast.rise;
        int way = way_of(comparison, test, rise);
        if (!suffice || way != way_of(comparison, test, test->face) ||
            (way && rules_out(comparison, whole, way)))
            continue;
        /* Totals are so noisy that a rise within the margin would often pass the threshold. */
        double excess = fabs(rise) - (test->measure == MEASURE_CAPPED ? 0 : test->margin);
        double chance = contrast_chance(test->contrast, excess) * (double)tests.count;
        bool clear = way && chance <= SIGNIFICANT;
        /* The row shows its surest test, of those that give a verdict if any does. */
        if (clear == (change->verdict != VERDICT_NONE) ? chance >= change->chance : !clear)
            continue;
        change->chance = MIN(chance, 1);
        change->net_ratio = libm()->exp(rise);
        if (clear)
            change->verdict = way > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
    }
    arena_free(tests.items);
}
