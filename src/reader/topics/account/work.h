/* What each rank and each OpenMP thread did besides waiting for the others, to tell why it was
 * late. */
#pragma once

#include "reader/topics/account/blame.h"

/* Time that OpenMP's threads waited at barriers, because one was running a row of the tree. */
struct barrier_cause {
    uint32_t rank;
    uint32_t thread; /* Its place in the team, by when the threads began. */
    uint32_t team;
    uint32_t row;
    double caused_ns;
};

struct work {
    /* A place is a row of the tree together with the very calls that led to it. */
    struct map places_by_key;
    row_times places; /* With the time of all ranks. */
    struct map open_by_place;
    ARRAY(struct rank_work {
        uint32_t place;
        float ns;
    })
    items;
    size_t open; /* The items from here on are those of the rank that is being added. */
    ARRAY(struct work_range {
        uint32_t rank;
        uint32_t end; /* Of its items. */
    })
    ranks;

    /* Of the process that is being added. */
    ARRAY(struct team_time {
        uint32_t construct;
        int32_t tid;
        uint32_t row;
        double work_ns;
        double wait_ns;
    })
    team_times;
    ARRAY(struct barrier_cause) barrier_causes;
};

void work_add(struct arena *arena, struct work *work, uint64_t callers, struct row_time time);
void work_end_rank(struct arena *arena, struct work *work, uint32_t rank);

/* The rows that made a rank `late_ns` late, as blame_paths gives them. */
row_times work_blame(const struct work *work, const struct table *tree, uint32_t rank,
                     double late_ns, double caused_ns);

/* For a thread's time in a parallel construct. The second ends the process. */
void barriers_add(struct work *work, const struct table *tree, struct team_time time);
void barriers_blame(struct work *work, const struct table *tree, uint32_t rank, int32_t pid);
