/* Tests each change of a comparison against the noise of its runs. */
#include "reader/compare/comparison.h"

#include "base/libm.h"

#include <errno.h>

#define SIGNIFICANT 0.05

/* The share of a total that its capped or quiet time must be, to speak for it. */
#define LEAST_PART 0.1

/* One side is busier than the other if by this much, and by no greater chance than this. */
#define LEAST_BUSIER 0.1
#define BUSIER_CHANCE 0.005

enum method {
    DIRECT,
    ADJUSTED,
    MATCHED
};

/* The ways to look at a row. The first is the plain comparison of its whole time. */
static const struct view {
    enum measure part; /* MEASURE_TOTAL stands for the whole time, which is a function's own. */
    enum method method;
    double coarseness; /* How far the measure may be out. */
    double unevenness; /* The share of a machine's slowdown by which regions may differ in it. */
} views[] = {
    {MEASURE_TOTAL, DIRECT, 0, 0.15},
    {MEASURE_TOTAL, ADJUSTED, 0, 0.15},
    {MEASURE_CAPPED, ADJUSTED, 0, 0.15},
    /* This comes from few buckets, and a slower machine may spare short calls altogether. */
    {MEASURE_QUIET, DIRECT, 0.032, 1},
    {MEASURE_SHORTEST, MATCHED, 0, 0},
};

/* Rises are of the logarithm of a time. */
struct test {
    struct change *change;
    const struct view *view;
    struct contrast contrast;
    double face;   /* The rise before it was adjusted. */
    double margin; /* What is let off before the threshold applies. */
};

typedef ARRAY(struct test) test_list;

/* From the best run before to the best run after, with the machine's part left in. */
static double rise_of_best(struct sides sides, const double *net, const double *machine) {
    double best[] = {INFINITY, INFINITY};
    for (size_t run = 0; run < sides.before + sides.after; run++)
        best[run >= sides.before] = MIN(best[run >= sides.before], net[run] + machine[run]);
    return best[1] - best[0];
}

static struct test test_of(const struct comparison *comparison, struct change *change,
                           const struct view *view, enum measure measure) {
    struct sides sides = comparison->sides;
    size_t runs = sides.before + sides.after;
    const double *factors = change_factors(comparison, change, measure);
    double *logs = arena_alloc(comparison->arena, 2 * runs, sizeof *logs);
    double *machine = logs + runs;
    for (size_t run = 0; run < runs; run++) {
        logs[run] = libm()->log(MAX(change->values[measure][run], 1));
        machine[run] = factors ? libm()->log(factors[run]) : 0;
    }
    struct test test = {change, view, .margin = view->coarseness};
    if (comparison->gate.relative)
        test.margin += view->unevenness * fabs(rise_of(sides, machine));
    test.face = rise_of(sides, logs);
    for (size_t run = 0; view->method != DIRECT && !comparison->gate.relative && run < runs; run++)
        logs[run] -= machine[run];
    if (view->method == ADJUSTED) {
        test.contrast = contrast_adjusted(sides, logs, machine);
    } else if (view->method == MATCHED) {
        test.contrast = contrast_matched(comparison->arena, sides, logs, comparison->alike);
        test.face = rise_of_best(sides, logs, machine);
    } else {
        test.contrast = contrast_direct(comparison->arena, sides, logs);
        test.face = test.contrast.rise;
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

static void add_tests(const struct comparison *comparison, struct change *change, bool parts,
                      test_list *tests) {
    for (const struct view *view = views; view < views + COUNT_OF(views); view++) {
        bool whole = view->part == MEASURE_TOTAL;
        enum measure measure = whole ? change_measure(change) : view->part;
        if ((view->method == ADJUSTED && !change_factors(comparison, change, measure)) ||
            (view->method == MATCHED && !comparison->alike))
            continue;
        if (whole || (parts && speaks(comparison->sides, change, measure)))
            *ARRAY_PUSH(comparison->arena, *tests) = test_of(comparison, change, view, measure);
    }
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

void comparison_test(struct comparison *comparison) {
    if (!libm())
        arena_fail(comparison->arena, ENOENT, "cannot load libm, which the statistics need");
    bool parts = !comparison->gate.relative || !is_one_side_busier(comparison);
    test_list tests = {0};
    FOR_EACH (change, comparison->changes) {
        const double *times = change->typical[change_measure(change)];
        if (change_is_judged(comparison, change) && change->seen[0] && change->seen[1] &&
            MAX(times[0], times[1]) >= comparison->least_ns)
            add_tests(comparison, change, parts, &tests);
    }
    struct contrast whole = {0};
    FOR_EACH (test, tests) {
        struct change *change = test->change;
        if (test->view == views)
            whole = test->contrast;
        double rise = test->contrast.rise;
        int way = way_of(comparison, test, rise);
        if (way != way_of(comparison, test, test->face) ||
            (way && rules_out(comparison, whole, way)))
            continue;
        /* Totals are so noisy that a rise within the margin would often pass the threshold. */
        double excess = fabs(rise) - (test->view->part == MEASURE_TOTAL ? test->margin : 0);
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
