/* Fills a timed tree. Figures flow from a thread's shares of the rows to its rank's, and on to the
 * rows. Reductions take their values on the way, so no rank's figures need keeping. */
#pragma once

#include "reader/topics/regions/heat.h"

struct share {
    uint32_t row;
    uint64_t visit; /* The latest walk up the tree to have added to it. */
    struct figures figures;
};

/* All zero but `table` is an empty one. */
struct accumulator {
    struct table *table;
    const struct heat *heat;                  /* If set, rows also keep their times by rank. */
    ARRAY(struct share) shares[ACROSS_KINDS]; /* Each begins with the top row's. */
    int64_t rank_ns;                          /* The time in regions of the latest rank. */
    bool rank_estimated;
};

/* A row's share in the thread, or the rank, that is being added. */
struct share *accumulator_share(struct accumulator *accumulator, enum across level, uint32_t row);

void accumulator_end_thread(struct accumulator *accumulator, uint32_t rank);
void accumulator_end_rank(struct accumulator *accumulator, uint32_t rank);

/* Counts the ranks that lack a row as having spent nothing there. */
void accumulator_finish(struct accumulator *accumulator);

/* Gives each row's reductions the row's own values, as for a single thread of a single rank. */
void figures_reduce_alone(struct table *table);
