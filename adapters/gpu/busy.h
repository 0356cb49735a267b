/* The length of a union of intervals that come in any order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BUSY_BLOCK = 256, /* Intervals. */
    BUSY_LEAST_BLOCKS = 256,
    BUSY_MOST_BLOCKS = 1 << 14
};

/* All zero is an empty one. Of the time that it has forgotten it knows only how much was idle, and
 * an interval that still falls there fills its share of that. */
struct busy {
    int64_t first;
    int64_t last;
    int64_t total;
    int64_t forgotten_span; /* From `first` on. */
    int64_t forgotten_idle;
    size_t count;
    struct busy_block *blocks[BUSY_MOST_BLOCKS]; /* In order. No interval touches another. */
};

/* No later interval is expected before `settled`. Returns false if there is no memory. */
bool busy_add(struct busy *busy, int64_t start, int64_t end, int64_t settled);

void busy_clear(struct busy *busy);
