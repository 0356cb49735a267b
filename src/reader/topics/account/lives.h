/* One program's threads: their exact totals, from the recorder's file and the watcher's, and what
 * their samples have to be scaled by to add up to those. */
#pragma once

#include "reader/profile/profile.h"
#include "reader/topics/account/states.h"
#include "store/lives.h"

enum {
    OF_RECORDER,
    OF_WATCHER,
    WRITERS
};

/* Where a thread was last seen. */
struct latest_stack {
    size_t writer;
    uint32_t entry; /* Its id, or 0. */
    int64_t seen_ns;
    int64_t since_ns; /* The rest is of a wait, as in the watcher's record. */
    int64_t longest_ns;
    int32_t holder;
};

struct thread_life {
    char name[17];
    int32_t tid;
    int64_t threads;
    bool is_main;
    bool is_cudas; /* CUDA has started it, so it could take none of the program's work. */
    bool is_alive; /* When the data ended. */
    bool is_idle;
    bool is_takts; /* Then it is idle, and not even counted. */
    double lived_ns;
    double user_ns;
    double system_ns;
    double ready_ns;
    struct latest_stack latest;

    /* What the watcher has counted, where the recorder has too. */
    double watched_cpu_ns;
    double watched_ready_ns;
    double used_before_ns; /* As in its record. */
    double ready_before_ns;

    /* What its stacks stand for. */
    double sampled_ns;
    double kernel_sampled_ns;
    double preempted_ns;
    double takts_wait_ns;
    double blocked_ns;
    double working_wait_ns; /* For a file or a mutex, which no idle helper does. */
    double sleep_ns;
    bool runs_mpi;     /* Some are in the libraries that MPI is built on, */
    bool runs_program; /* and some in others but libc. */

    double cpu_scale;
    double preempted_scale;
    double blocked_scale;
    double ready_scale;     /* For yields.c. */
    double spread_ready_ns; /* The wait for a CPU that is spread over the samples. */
    struct states unseen;   /* The rest, which has no stack. */

    struct states states;       /* For the caller. */
    double waiting_for_work_ns; /* On a CPU or in its queue, in OpenMP's runtime. */
};

ALWAYS_INLINE double cpu_of(const struct thread_life *life) {
    return life->user_ns + life->system_ns;
}

/* Whether it works for a notable share of that time. If not, its waits hold nothing up. */
ALWAYS_INLINE bool is_busy(const struct thread_life *life, double during_ns) {
    const double notable_share = 0.05;
    return cpu_of(life) >= notable_share * during_ns;
}

struct lives {
    struct loaded *files[WRITERS]; /* Either may be NULL. */
    ARRAY(struct thread_life) threads;
    struct map by_id[WRITERS];
    bool has_children;
    bool is_rank;
    size_t working;
};

void lives_read(struct arena *arena, struct lives *lives);
void lives_free(struct lives *lives);

/* On the monotonic clock. */
double lives_last_moment(const struct lives *lives);

/* There must be at least one thread. */
struct thread_life *lives_owner(const struct lives *lives, size_t writer,
                                const struct image_frame *frame);

/* The time of the stack that ends in a frame. */
struct states lives_time_of(const struct lives *lives, size_t writer,
                            const struct image_frame *frame);

/* Returns WAIT_OTHER for one that a later version has added. */
enum wait_kind wait_kind_of(const struct image_frame *frame);
