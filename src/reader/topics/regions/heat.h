/* Each row's time on each rank, for the page's heat map. Neighbouring ranks share a column when
 * there are many, so that memory does not grow with their number. */
#pragma once

#include "reader/output/json.h"
#include "reader/topics/regions/figures.h"

struct heat {
    struct arena *arena;
    uint32_t first_rank;
    uint32_t last_rank;
    uint32_t ranks_per_column;
    uint32_t columns;
};

/* The profile must have a process. */
const struct heat *heat_plan(const struct profile *profile);

void heat_add(const struct heat *heat, struct timed *row, const struct figures *share,
              uint32_t rank);

/* Writes the rows in which any rank spent longest, by self or by total time. */
void heat_draw(const struct heat *heat, const struct table *table, bool self, const char *key,
               struct json *json);
