/* Where each working thread's time went: by state, in one tree, and by library, process and
 * thread. */
#pragma once

#include "reader/report/report.h"
#include "reader/topics/account/bins.h"
#include "reader/topics/account/holders.h"
#include "reader/topics/account/work.h"

#define NOT_SEEN "(not seen)"
#define BETWEEN_CONSTRUCTS "(between OpenMP constructs)"
#define GIL "GIL"
#define POLLED "poll" /* Stands for a file's name. */

/* If a name is of two kinds, the later one here counts. */
enum branch_kind {
    BRANCH_FUNCTION,
    BRANCH_PYTHON,
    BRANCH_LINE, /* Of Python's, that calls native code. */
    BRANCH_REGION,
    BRANCH_OPENMP,
    BRANCH_MPI,
    BRANCH_GPU,
};

/* What a finding can be about. */
enum stake {
    STAKE_IO,
    STAKE_LOCK,
    STAKE_SLEEP,
    STAKE_KERNEL,
    STAKE_SERIAL,
    STAKES
};

/* The file, the lock or whatever else a row has waited for longest. */
struct main_wait {
    int64_t ns;
    const char *name;
    int64_t has_others;
};

enum {
    MAIN_FILE,
    MAIN_LOCK,
    MAIN_OTHER,
    MAIN_WAITS
};

/* The GPU's time is no thread's, so it stands beside a row's own. */
struct launched {
    int64_t gpu_ns;
    int64_t inferred_calls;
    int64_t tiny_calls;
    int64_t pageable_ns;
};

/* A row of the tree. Until the topic finishes, it has only its own time, and not its children's. */
struct branch {
    struct states states;
    int64_t self_ns;
    int64_t self_samples;
    int64_t self_cpu_ns;
    int64_t kind;
    const char *source; /* The file and the line of Python's rows. */
    int64_t line;
    int64_t calls;
    int64_t is_timed;
    int64_t calls_unknown; /* They are shared with another row. */
    struct held held;
    struct launched launched;
    int64_t stakes_ns[STAKES];
    struct main_wait waits[MAIN_WAITS];
    const char *in_mpi; /* What an MPI call mostly does, or NULL. */
    int64_t skipped;    /* On the first screen: callers that are left out above it. */
};

struct whole {
    struct states states;
    int64_t threads;
    int64_t idle_threads;
    int64_t not_seen_ns;
    int64_t short_processes;
    int64_t refused_errno;
};

struct library {
    struct states states;
    int64_t unnamed_ns;
    const char *path;
};

/* Of a process, or of a thread. */
struct member {
    struct states states;
    int64_t rank;
    int64_t pid;
    int64_t tid;
    int64_t threads;
    int64_t idle_threads;
    int64_t life_ns;
};

/* A file or a lock, with its callers below it. */
struct awaited {
    int64_t total_ns;
    const char *state;
};

/* The processes that had no file of their own. */
struct brief {
    int64_t count;
    struct cpu_time used;
    int64_t lived_ns;
};

struct account {
    struct table *whole;
    struct table *states;
    struct table *tree;
    struct table *libraries;
    struct table *processes;
    struct table *threads;
    struct table *waits;
    struct table *gpu_tree;
    struct frame_cache *frames;
    struct brief brief; /* Of the rank that is being added. */
    struct work work;
    struct bins bins;
    double mpi_waiting; /* The part of the time in MPI that is waiting, or 0. */
};

extern const struct topic account_topic;

ALWAYS_INLINE struct branch *branch_at(const struct table *tree, size_t row) {
    return table_record(tree, row);
}

void launched_add(struct launched *sum, const struct launched *more, double share);
void main_wait_add(struct main_wait *sum, struct main_wait more);

/* What a lock is, such as "a condition" for "condition #a40". `name` may be NULL. */
const char *lock_kind(struct arena *arena, const char *name);

/* An empty table for the first screen's rows of the tree. */
struct table *account_new_overview(struct report *report);

/* The table of only those paths that lead to GPU work. Fill it once the tree is finished. */
extern const struct schema gpu_tree_schema;
void gpu_tree_fill(struct table *gpu_tree, const struct table *tree);

/* The topic's steps. */
void account_plan(struct report *report, void *state);
void account_add_process(struct report *report, void *state, struct loaded *loaded);
void account_end_rank(struct report *report, void *state, uint32_t rank);
void account_find(struct report *report, const struct account *account);
void account_describe(struct report *report, void *state);
