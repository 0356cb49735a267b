/* Any tables as one tree of weights, which is what comparisons, exports and `takt top` take. */
#pragma once

#include "reader/table/table.h"

struct weighed {
    const struct table *table; /* NULL if the row only stands for that of an outer table. */
    uint32_t row;
    struct cell count;
    struct cell total; /* In a table with no weights, 1. */
    struct cell self;
};

bool set_weighs_time(struct table_set set);

/* The tree's rows are named by their labels, and its top row has the sum of the tables' tops. */
struct table *set_weigh(struct table_set set);
