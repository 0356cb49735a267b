/* Each rank as a whole: its time in MPI, its memory, whom it sent to, and who holds the others up.
 */
#pragma once

#include "reader/topics/regions/regions.h"

/* A process's OpenMP threads. */
struct team {
    int64_t threads;
    int64_t runtime_ns;
    int64_t parallel_ns; /* For which its first thread was in constructs, outside MPI. */
    int64_t useful_ns;   /* What all have worked there. */
};

struct rank {
    int64_t rank;
    const char *host;
    int64_t region_ns;
    int64_t region_estimated; /* A budget left calls untimed that count in it. */
    int64_t peak_resident;    /* Of its largest process. */
    struct team team;         /* Of the process in which it has worked most. */

    /* These are absent if its MPI calls were not recorded. */
    int64_t world_rank; /* In MPI_COMM_WORLD, plus its world's first rank. */
    int64_t runtime_ns; /* From the end of MPI_Init to the start of MPI_Finalize. */
    int64_t mpi_ns;     /* The part of that in which its most communicative thread was in MPI. */
    int64_t useful_ns;  /* The rest. */
    int64_t mpi_estimated;
    int64_t send_count;
    int64_t send_bytes;
    int64_t recv_count;
    int64_t recv_bytes;
};

struct pair {
    int64_t count;
    int64_t bytes;
    int64_t from; /* As in `world_rank`. In the top row, how many pairs there are in all. */
    int64_t to;
};

/* The efficiencies are the POP centre's. They cover the ranks whose MPI calls were recorded, or
 * with none of those the ranks that have OpenMP threads. */
struct balance {
    int64_t ranks;
    int64_t busiest; /* The rank with the most time outside MPI. */
    int64_t rivals;  /* How many more are nine tenths as far above the average. */
    int64_t runtime_ns;
    int64_t useful_max_ns;
    double useful_avg_ns;
    double load_balance;
    double comm_efficiency;
    double parallel_efficiency;
    double mpi_share;
    int64_t threads; /* This and the next four are absent unless some rank has several. */
    double mpi_efficiency;
    double openmp_efficiency;
    double serial_efficiency;
    double construct_efficiency;
    int64_t estimated;
};

/* The row, other than an MPI call, in which a rank's self time is furthest above the average. */
struct excess {
    int64_t rank;
    text_list path;
    double self_ns;
    double self_avg_ns;
    int64_t estimated;
    uint32_t row; /* 0 if there is none. */
};

struct ranks {
    struct table *list;
    struct table *traffic;
    struct table *balance;
    struct table *excesses[2]; /* In regions, and in sampled functions. */
    struct rank open;          /* The rank that is being added. */
    struct map open_pairs;     /* Its rows of traffic, by peer. */
};

extern const struct topic ranks_topic;

struct team team_of(struct arena *arena, struct loaded *loaded);

/* The topic's steps. */
void ranks_begin(struct ranks *ranks);
void ranks_add_process(struct report *report, void *state, struct loaded *loaded);
void ranks_end_rank(struct report *report, void *state, uint32_t rank);
void ranks_finish(struct report *report, void *state);
void ranks_find(struct report *report, void *state);
