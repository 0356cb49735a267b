/* How busy the machine was in each run of a comparison, as its large rows show it. */
#include "reader/compare/comparison.h"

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

void comparison_gauge_machine(struct comparison *comparison, double least_ns) {
    double **factors = comparison->factors;
    factors[BASIS_SELF] = factors_of(comparison, CHANGE_TIMED, MEASURE_SELF, least_ns);
    factors[BASIS_CAPPED] = factors_of(comparison, CHANGE_TIMED, MEASURE_CAPPED, least_ns);
    factors[BASIS_SAMPLES] = factors_of(comparison, CHANGE_SAMPLED, MEASURE_SELF, least_ns);
}

const double *comparison_factors(const struct comparison *comparison) {
    return comparison->factors[comparison->judges_functions ? BASIS_SAMPLES : BASIS_SELF];
}

const double *change_factors(const struct comparison *comparison, const struct change *change,
                             enum measure measure) {
    const double *own = change->kind == CHANGE_SAMPLED ? comparison->factors[BASIS_SAMPLES]
                        : measure == MEASURE_CAPPED    ? comparison->factors[BASIS_CAPPED]
                                                       : NULL;
    return own ? own : comparison_factors(comparison);
}
