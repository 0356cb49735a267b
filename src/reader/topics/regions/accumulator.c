#include "reader/topics/regions/accumulator.h"

struct share *accumulator_share(struct accumulator *accumulator, enum across level, uint32_t row) {
    uint32_t *place = &((struct timed *)table_record(accumulator->table, row))->share[level];
    if (!*place) {
        if (row && !accumulator->shares[level].count)
            accumulator_share(accumulator, level, 0);
        *ARRAY_PUSH(accumulator->table->schema->arena, accumulator->shares[level]) =
            (struct share){.row = row};
        *place = (uint32_t)accumulator->shares[level].count;
    }
    return &accumulator->shares[level].items[*place - 1];
}

/* Feeds a row's reductions with the figures of `weight` threads or ranks. */
static void reduce(const struct cursor *at, enum across level, uint64_t weight, uint32_t rank) {
    const struct metrics *metrics = at->table->schema->metrics;
    struct timed *timed = table_record(at->table, at->row);
    if (metrics->reductions.count && !timed->reduced)
        timed->reduced =
            arena_alloc(metrics->arena, metrics->reductions.count, sizeof(struct spread));
    for (size_t i = 0; weight && i < metrics->reductions.count; i++) {
        const struct reduction *reduction = &metrics->reductions.items[i];
        if (reduction->across == level)
            spread_absorb(&timed->reduced[i],
                          spread_of(metric_evaluate(&reduction->operand, at), weight, rank));
    }
}

static struct cursor cursor_of(const struct accumulator *accumulator, enum across level,
                               const struct share *share) {
    return (struct cursor){accumulator->table, share->row, &share->figures,
                           &accumulator->shares[level].items->figures};
}

/* Estimates need not add up, so a self time can come out below zero. It is left so until a thread's
 * nodes are summed, where the errors can still cancel. */
void accumulator_end_thread(struct accumulator *accumulator, uint32_t rank) {
    struct table *table = accumulator->table;
    bool is_first = !accumulator->shares[ACROSS_RANKS].count;
    FOR_EACH (share, accumulator->shares[ACROSS_THREADS]) {
        struct figures *figures = &share->figures;
        figures->total_ns = MAX(figures->total_ns, 0);
        figures->self_ns = MAX(MIN(figures->self_ns, figures->total_ns), 0);
        figures->ranks = 1;
        struct cursor at = cursor_of(accumulator, ACROSS_THREADS, share);
        if (figures->threads)
            reduce(&at, ACROSS_THREADS, 1, rank);
        uint32_t *places = ((struct timed *)table_record(table, share->row))->share;
        if (is_first)
            places[ACROSS_RANKS] = places[ACROSS_THREADS];
        else
            record_merge(table->schema,
                         &accumulator_share(accumulator, ACROSS_RANKS, share->row)->figures,
                         figures, sizeof *figures);
        places[ACROSS_THREADS] = 0;
    }
    if (is_first) { /* Its shares become the rank's as they are. */
        __auto_type spare = accumulator->shares[ACROSS_RANKS];
        accumulator->shares[ACROSS_RANKS] = accumulator->shares[ACROSS_THREADS];
        accumulator->shares[ACROSS_THREADS] = spare;
    }
    accumulator->shares[ACROSS_THREADS].count = 0;
}

void accumulator_end_rank(struct accumulator *accumulator, uint32_t rank) {
    const struct figures *top = &accumulator_share(accumulator, ACROSS_RANKS, 0)->figures;
    accumulator->rank_ns = top->total_ns;
    accumulator->rank_estimated = top->total_error.estimates;
    FOR_EACH (share, accumulator->shares[ACROSS_RANKS]) {
        struct timed *timed = table_record(accumulator->table, share->row);
        timed->share[ACROSS_RANKS] = 0;
        share->figures.ranks = 1;
        struct cursor at = cursor_of(accumulator, ACROSS_RANKS, share);
        reduce(&at, ACROSS_RANKS, 1, rank);
        if (accumulator->heat)
            heat_add(accumulator->heat, timed, &share->figures, rank);
        record_merge(accumulator->table->schema, timed, &share->figures, sizeof share->figures);
    }
    accumulator->shares[ACROSS_RANKS].count = 0;
}

void accumulator_finish(struct accumulator *accumulator) {
    const struct table *table = accumulator->table;
    for (uint32_t row = 0; row < table->rows.count; row++)
        reduce(&(struct cursor){table, row, &(struct figures){0}, table->records}, ACROSS_RANKS,
               (uint64_t)MAX(table->ranks - figures_at(table, row)->ranks, 0), NONE);
    for (size_t level = 0; level < ACROSS_KINDS; level++)
        arena_free(accumulator->shares[level].items);
}

void figures_reduce_alone(struct table *table) {
    for (size_t row = 0; row < table->rows.count; row++) {
        struct timed *timed = table_record(table, row);
        arena_free(timed->reduced);
        timed->reduced = NULL;
        struct cursor at = table_at(table, row);
        for (enum across level = 0; level < ACROSS_KINDS; level++)
            reduce(&at, level, 1, NONE);
    }
}
