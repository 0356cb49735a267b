/* The rows of a table that a report shows, in their order: sorted, filtered and folded. */
#pragma once

#include "reader/table/table.h"

struct line {
    uint32_t row;    /* In a folded line, one of those that it stands for. */
    uint32_t folded; /* How many rows that is, those below them included, or 0. */
    uint32_t first;  /* Its own rows are `count` of the view's `hidden`, from `first`. */
    uint32_t count;
    bool last;    /* No sibling follows. */
    bool limited; /* They were folded for their number, and not for their weight. */
};

struct view {
    ARRAY(struct line) lines;
    ARRAY(uint32_t) hidden;
};

/* Only text `folds`. */
struct view view_of(const struct table *table, bool folds);
void view_free(struct view *view);

/* Keeps the first rows of a flat table, in its own order, if it has more than its schema allows. */
void table_trim(struct table *table);
