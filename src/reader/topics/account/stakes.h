/* The run time that one process could save at each row of the tree, for the findings. */
#pragma once

#include "reader/topics/account/lives.h"
#include "reader/topics/account/paths.h"

/* What one thread has at stake in one row. */
struct own_stakes {
    uint32_t row;
    int64_t ns[STAKES];
};

struct stakes {
    struct arena *arena;
    const struct lives *lives;
    struct map workers_functions; /* Those that threads other than the main one begin in. */
    bool workers_run_python;      /* So they could not share serial code. */
    struct map by_thread_and_row;
    ARRAY(struct own_stakes) own;
};

/* Where some time was spent. */
struct stakes_site {
    const struct stack *stack;
    const struct path *path;
    enum wait_kind kind;
    uint32_t row;
};

/* Every stack of every thread but the main one must be shown here before any time is added. */
void stakes_survey(struct stakes *stakes, struct thread_life *life, const struct stack *stack);

void stakes_add(struct stakes *stakes, const struct thread_life *life, struct stakes_site site,
                const struct states *time);

/* Puts the stakes in the tree, and frees them. */
void stakes_finish(struct stakes *stakes, struct table *tree);
