/* Who a group's members waited for, and the code that made one late. */
#pragma once

#include "reader/table/table.h"

/* One of those that meet at a collective or a barrier, over all their meetings. */
struct attendee {
    double wait_ns;
    bool can_be_last; /* It did not wait every time. */
    double caused_ns; /* The result: how much of all the waiting was for it. */
};

void blame_attendees(struct attendee *attendees, size_t count);

/* A row of the tree, and some time there. */
struct row_time {
    uint32_t row;
    double ns;
};

typedef ARRAY(struct row_time) row_times;

/* A rank's or a thread's time at one place, and the average of the others'. */
struct work_done {
    uint32_t row;
    double ns;
    double others_ns;
};

/* Divides `caused_ns` among a few rows of the tree, by where the one that was waited for has more
 * work than the others. If that cannot explain how late it was, all its work counts. */
row_times blame_paths(const struct table *tree, const struct work_done *work, size_t count,
                      double late_ns, double caused_ns);
