/* The merged figures of some ranks of a running job, on their way to rank 0.
 *
 * Its size follows the union of their trees, plus a fixed amount for each rank. */
#pragma once

#include "profile/parcel.h"
#include "profile/table.h"

/* Ranks that have the same warning are named together. */
struct witnesses {
    uint32_t first;
    uint32_t count;
};

struct partial {
    struct profile *profile;
    struct metrics *metrics;
    struct table *table;
    uint64_t signature;                /* Of all that the ranks must agree on. */
    ARRAY(struct witnesses) witnesses; /* For each of the profile's warnings. */
    uint64_t unlisted_warnings;
};

/* The calling process as rank `rank` of `ranks`. `metrics` has every reduction already. */
struct partial partial_of_self(struct profile *profile, struct metrics *metrics,
                               struct table_request request, uint32_t rank, uint32_t ranks);

void partial_pack(const struct partial *partial, struct parcel *parcel);

/* Adds what a higher rank has packed. */
void partial_absorb(struct partial *partial, struct parcel *parcel);

/* On rank 0, once all are in: makes the profile and the table those of the whole group. */
void partial_finish(struct partial *partial);
