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
    size_t before; /* How many are at each end of `apart`. The free room between them stays where */
    size_t after;  /* the latest was added, so a run that comes late is moved to only once. */
    struct interval {
        int64_t start;
        int64_t end;
    } apart[BUSY_ROOM]; /* In order, and none touches another. */
};

void busy_add(struct busy *busy, int64_t start, int64_t end);
