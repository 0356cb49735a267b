/* How busy the machine was in each run of a comparison, as its large rows show it. */
#include "reader/compare/comparison.h"

#include <math.h>

/* Times within this ratio of each other count as those of an equally busy machine. */
#define ALIKE 1.07

enum {
    LEAST_ALIKE_RUNS = 3
};

static bool is_reference(const struct change *change, enum change_kind kind, enum measure measure,
                         double least_ns) {
    return change->kind == kind && change->typical[MEASURE_SELF][0] > least_ns &&
           change->typical[measure][0] > 0;
}

/* How much longer than usual each run took: the median over the large rows of one kind. */
static double *factors_of(const struct comparison *comparison, enum change_kind kind,
                          enum measure measure, double least_ns) {
    struct arena *arena = comparison->arena;
    size_t runs = comparison->sides.before + comparison->sides.after;
    double *factors = arena_alloc(arena, runs, sizeof *factors);
    ARRAY(double) ratios = {0};
    for (size_t run = 0; run < runs; run++) {
        ratios.count = 0;
        FOR_EACH (change, comparison->changes)
            if (is_reference(change, kind, measure, least_ns) && change->values[measure][run] > 0)
                *ARRAY_PUSH(arena, ratios) =
                    change->values[measure][run] / change->typical[measure][0];
        if (ratios.count < LEAST_REFERENCES)
            return NULL;
        sort_values(ratios.items, ratios.count);
        factors[run] = (ratios.items[ratios.count / 2] + ratios.items[(ratios.count - 1) / 2]) / 2;
    }
    return factors;
}

static bool is_in_band(double value, double lowest) {
    return value >= lowest && value <= lowest * ALIKE;
}

/* The lowest factor at which enough runs of both sides are alike, or infinity. */
static double calmest_band(struct sides sides, const double *factors) {
    size_t runs = sides.before + sides.after;
    double calmest = INFINITY;
    for (size_t first = 0; first < runs; first++) {
        size_t found[2] = {0};
        for (size_t run = 0; run < runs; run++)
            found[run >= sides.before] += is_in_band(factors[run], factors[first]);
        if (found[0] && found[1] && found[0] + found[1] >= LEAST_ALIKE_RUNS)
            calmest = MIN(calmest, factors[first]);
    }
    return calmest;
}

/* A busy machine and a slow one can have the same factor, but they favour different regions. */
static bool most_rows_agree(const struct comparison *comparison, const bool *chosen,
                            double least_ns) {
    struct sides sides = comparison->sides;
    const double *factors = comparison->factors[BASIS_SHORTEST];
    long majority = 0;
    FOR_EACH (change, comparison->changes) {
        if (!is_reference(change, CHANGE_TIMED, MEASURE_SHORTEST, least_ns))
            continue;
        double sums[2] = {0};
        double counts[2] = {0};
        for (size_t run = 0; run < sides.before + sides.after; run++) {
            if (!chosen[run])
                continue;
            sums[run >= sides.before] += change->values[MEASURE_SHORTEST][run] / factors[run];
            counts[run >= sides.before]++;
        }
        double before = sums[0] * counts[1];
        double after = sums[1] * counts[0];
        majority += is_in_band(MAX(before, after), MIN(before, after)) ? 1 : -1;
    }
    return majority > 0;
}

static bool *alike_runs(const struct comparison *comparison, double least_ns) {
    size_t runs = comparison->sides.before + comparison->sides.after;
    const double *factors = comparison->factors[BASIS_SHORTEST];
    if (!factors)
        return NULL;
    double lowest = calmest_band(comparison->sides, factors);
    if (isinf(lowest))
        return NULL;
    bool *chosen = arena_alloc(comparison->arena, runs, sizeof *chosen);
    for (size_t run = 0; run < runs; run++)
        chosen[run] = is_in_band(factors[run], lowest);
    return most_rows_agree(comparison, chosen, least_ns) ? chosen : NULL;
}

void comparison_gauge_machine(struct comparison *comparison, double least_ns) {
    double **factors = comparison->factors;
    factors[BASIS_SELF] = factors_of(comparison, CHANGE_TIMED, MEASURE_SELF, least_ns);
    factors[BASIS_CAPPED] = factors_of(comparison, CHANGE_TIMED, MEASURE_CAPPED, least_ns);
    factors[BASIS_QUIET] = factors_of(comparison, CHANGE_TIMED, MEASURE_QUIET, least_ns);
    factors[BASIS_SHORTEST] = factors_of(comparison, CHANGE_TIMED, MEASURE_SHORTEST, least_ns);
    factors[BASIS_SAMPLES] = factors_of(comparison, CHANGE_SAMPLED, MEASURE_SELF, least_ns);
    comparison->alike = alike_runs(comparison, least_ns);
}

const double *comparison_factors(const struct comparison *comparison) {
    return comparison->factors[comparison->judges_functions ? BASIS_SAMPLES : BASIS_SELF];
}

const double *change_factors(const struct comparison *comparison, const struct change *change,
                             enum measure measure) {
    const double *own = change->kind == CHANGE_SAMPLED ? comparison->factors[BASIS_SAMPLES]
                        : measure == MEASURE_CAPPED    ? comparison->factors[BASIS_CAPPED]
                        : measure == MEASURE_QUIET     ? comparison->factors[BASIS_QUIET]
                        : measure == MEASURE_SHORTEST  ? comparison->factors[BASIS_SHORTEST]
                                                       : NULL;
    return own ? own : comparison_factors(comparison);
}
