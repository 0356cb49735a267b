/* Each row's time on each rank, for a heat map. Neighbouring ranks share a column when there are
 * many, so that memory does not grow with their number. */
#pragma once

#include "profile/table.h"

struct heat {
    struct job *job;
    uint32_t first_rank;
    uint32_t last_rank;
    uint32_t ranks_per_column;
    uint32_t columns;
};

/* The longest times among a column's ranks, so that one slow rank in thousands still shows. */
struct heat_cell {
    float total_ns;
    float self_ns;
};

/* The profile must have a process. */
const struct heat *heat_plan(const struct profile *profile);

/* Notes a rank's share of a row, unless the table is of one rank or of sampled stacks. */
void heat_add(const struct heat *heat, struct table *table, const struct share *share,
              uint32_t rank);
