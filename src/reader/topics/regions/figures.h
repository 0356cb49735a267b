/* The rows of a timed tree, as regions and sampled stacks have them. */
#pragma once

#include "reader/profile/estimates.h"
#include "reader/table/metric.h"

/* What one thread or rank, or all of them, did in a row. In the top row, `total_ns` is the sum of
 * the threads' outermost regions. */
struct figures {
    int64_t calls;
    int64_t open_calls;
    int64_t threads; /* How many ran it, as are the ranks. */
    int64_t ranks;
    int64_t samples; /* Children included. */
    int64_t self_samples;
    int64_t total_ns;
    int64_t self_ns;
    int64_t mpi_ns; /* The part of the total that was spent in MPI. */
    int64_t mpi_estimates;
    struct error_bar total_error;
    struct error_bar self_error;
    struct histogram lengths; /* Of the calls that were timed. */
    tally_list counters;      /* Children included. */
};

struct timed {
    struct figures figures;
    int64_t order; /* Smaller for a row that was entered earlier. For one call, its start. */
    int64_t tid;   /* Not 0 if the row is one call. */
    struct spread *reduced;
    struct heat_cell *heat;       /* One for each column of the heat map, or NULL. */
    uint32_t share[ACROSS_KINDS]; /* The accumulator's. */
};

#define FIGURE(field) .at = offsetof(struct figures, field)

extern const struct schema regions_schema;

ALWAYS_INLINE struct figures *figures_at(const struct table *table, size_t row) {
    return table_record(table, row);
}

/* Whether all of a row's time is in MPI. */
bool figures_are_mpi(const struct figures *figures);

/* Lets another schema's records, which begin with a struct timed, merge and have metrics. */
void figures_add_fields(struct schema *schema);

/* Adds the columns that CSV and JSON have with several ranks, and asks for their reductions. */
void figures_add_across(struct schema *schema);
