/* Several runs as Extra-P's JSON Lines: a line for each call path of each run. */
#pragma once

#include "reader/topics/description/description.h"

struct experiment {
    struct arena *arena;
    struct texts names;
    struct metrics metrics;
    struct table *paths; /* Each record has the path's weight in each run. */
    ARRAY(struct description) runs;
    struct texts parameters;
    bool in_seconds;
};

struct experiment *experiment_new(struct arena *arena, size_t runs);
void experiment_add(struct experiment *experiment, const struct report *report,
                    struct table_set set);

/* Finds the parameters, and fails the arena if the runs differ in none. */
void experiment_finish(struct experiment *experiment);

void experiment_write(const struct experiment *experiment, FILE *stream);
