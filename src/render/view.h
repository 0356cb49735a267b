/* The rows of a table that a report shows, in their order: sorted, filtered and folded. */
#pragma once

#include "render/report.h"

struct line {
    const struct row *row; /* In a folded line, the sum of the rows that it stands for. */
    size_t folded;         /* How many rows that is, those below them included, or 0. */
    bool last;             /* No sibling follows. */
};

typedef ARRAY(struct line) line_list;

line_list view_lines(struct report *report, const struct table *table);

/* Fills `path`, which has room for DEEPEST, with the names from the top down to the row. */
void view_path(const struct report *report, const struct table *table, const struct row *row,
               const char **path);
