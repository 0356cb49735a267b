/* The ranks of a job that left no data, or that did not end normally. */
#pragma once

#include "reader/profile/profile.h"

/* Adds a rank, which must not be below those in the list. */
void ranges_add(struct arena *arena, rank_ranges *ranges, uint32_t first, uint32_t last);

/* As in "rank 3" or "ranks 0, 2-5 and 9". */
const char *ranges_text(struct arena *arena, const rank_ranges *ranges);

/* As in "0,2-5,9", with none left out. */
const char *ranges_list(struct arena *arena, const rank_ranges *ranges);

/* Such a list for a sentence, as in "threads 0 and 2-5". */
const char *ranges_named(struct arena *arena, const char *noun, const char *list);

bool ranges_single(const rank_ranges *ranges);

/* Fills in the missing ranks, and warns of them. */
void absent_find(struct profile *profile);
