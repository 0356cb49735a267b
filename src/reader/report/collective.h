/* The tables of some ranks of a running job, on their way to rank 0.
 *
 * Their size follows the union of the ranks' rows, plus a fixed amount for each rank. */
#pragma once

#include "reader/report/report.h"
#include "reader/table/buffer.h"

struct collective {
    struct report *report;
    uint64_t signature;     /* Of all that the ranks must agree on. */
    struct table *warnings; /* Each with the ranks that have it. */
};

/* Plans a report on the calling process, as rank `rank` of `ranks`. Ask for any further reduction
 * before the next call, which reads the process. */
struct collective collective_plan(const struct topic *const *topics, struct profile *profile,
                                  struct query query, uint32_t rank, uint32_t ranks);
void collective_gather(struct collective *collective);

void collective_put(const struct collective *collective, struct buffer *buffer);

/* Adds what a higher rank has put. */
void collective_take(struct collective *collective, struct buffer *buffer);

/* On rank 0, once all are in: makes the report that of the whole group. */
void collective_finish(struct collective *collective);
