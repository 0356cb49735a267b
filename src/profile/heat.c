#include "profile/heat.h"

enum {
    MOST_COLUMNS = 128
};

const struct heat *heat_plan(const struct profile *profile) {
    struct heat *heat = job_alloc(profile->job, 1, sizeof *heat);
    uint32_t first = profile->sources.items[0].rank;
    uint32_t last = profile->sources.items[profile->sources.count - 1].rank;
    uint32_t step = (last - first) / MOST_COLUMNS + 1;
    *heat = (struct heat){profile->job, first, last, step, (last - first) / step + 1};
    return heat;
}

void heat_add(const struct heat *heat, struct table *table, const struct share *share,
              uint32_t rank) {
    if (table->ranks == 1 || (table->of_samples && !table->flat))
        return;
    struct row *row = &table->rows.items[share->row];
    if (!row->heat)
        row->heat = job_alloc(heat->job, heat->columns, sizeof *row->heat);
    struct heat_cell *cell = &row->heat[(rank - heat->first_rank) / heat->ranks_per_column];
    cell->total_ns = MAX(cell->total_ns, (float)share->figures.total_ns);
    cell->self_ns = MAX(cell->self_ns, (float)share->figures.self_ns);
}
