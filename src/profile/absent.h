/* The ranks of a job that left no data, or that did not end normally. */
#pragma once

#include "profile/profile.h"

/* Adds a rank, which must not be below those in the list. */
void ranges_add(struct job *job, rank_ranges *ranges, uint32_t first, uint32_t last);

/* As in "rank 3" or "ranks 0, 2-5 and 9". */
const char *ranges_text(struct job *job, const rank_ranges *ranges);

bool ranges_single(const rank_ranges *ranges);

/* Fills in the missing ranks, and warns of them. */
void absent_find(struct profile *profile);
