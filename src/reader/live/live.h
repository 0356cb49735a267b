/* A look at a running program: what each row of a table has gained lately, and where each thread
 * is.
 */
#pragma once

#include "reader/report/report.h"

/* What one look leaves for the next. All zero is the start of the run. */
struct live_memory {
    struct arena *arena; /* Outlives each look's own. */
    struct map by_path;
    ARRAY(struct live_mark {
        double count;
        double total;
        double self;
    })
    marks;
    int64_t wall_ns;
    double whole; /* The weight of the top row. */
};

/* Writes the main table's figures since the look in `before`, and leaves this look in `after`. Once
 * the program has ended, they are those of the whole run. `lines` is the room, or 0 for no limit.
 */
void live_write(struct report *report, const struct terminal *terminal, int lines,
                const struct live_memory *before, struct live_memory *after);

bool live_is_running(struct profile *profile);

void live_forget(struct live_memory *memory);
