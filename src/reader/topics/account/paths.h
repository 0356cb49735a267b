/* Turns a stack and the regions that were open with it into a path of the tree. */
#pragma once

#include "reader/topics/account/account.h"
#include "reader/topics/account/frames.h"

/* A row, and the part of a stack's time that it gets. */
struct portion {
    uint32_t row;
    double weight;
};

typedef ARRAY(struct portion) portion_list;

struct path {
    portion_list ends;       /* Several if a worker's construct has several callers. */
    enum thread_state state; /* MPI's, OpenMP's or the GPU's, or else THREAD_STATES. */
    bool is_parallel;        /* It is in an OpenMP construct. */
    size_t depth;            /* The frames from here on are the insides of a runtime. */
};

/* For one process. `own` is the recorder's file, or NULL. */
struct paths *paths_open(struct report *report, struct account *account, struct loaded *own,
                         uint32_t *places);

/* Gives rows to the regions that no stack has shown, and gives all their calls. */
void paths_finish(struct paths *paths);

/* After that, a node's first row, or NONE. */
uint32_t paths_row_of(const struct paths *paths, uint32_t node);

void paths_close(struct paths *paths);

/* Every stack with a region must be shown here before any is placed. `node` is its innermost. */
void paths_survey(struct paths *paths, const struct stack *stack, uint32_t node);

/* Returns NULL for a stack that stands under another thread's, and has to wait for a later round.
 * The result lasts until the next call. */
const struct path *paths_place(struct paths *paths, struct stack *stack, uint32_t node,
                               double weight, int round);

enum {
    PATHS_ROUNDS = 3
};

/* Finds the rows of the regions, from where they were first opened. Call it after each round. */
void paths_place_origins(struct paths *paths, int round);
