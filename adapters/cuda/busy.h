/* The length of a union of intervals that come in roughly the order of time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    BUSY_ROOM = 1 << 16
};

/* All zero is an empty one. When it is full it forgets the older half, and any later interval
 * counts only from where they ended. */
struct busy {
    int64_t first;
    int64_t last;
    int64_t total;
    int64_t forgotten_until; /* 0 until some are. */
    size_t count;
    struct interval {
        int64_t start;
        int64_t end;
    } apart[BUSY_ROOM]; /* In order, with gaps between them. */
};

void busy_add(struct busy *busy, int64_t start, int64_t end);
