/* Where the threads of a running or killed program are, and who waits for whom if it hangs. */
#pragma once

#include "reader/report/findings.h"
#include "reader/topics/sites/open_call.h"

/* A wait is a hang once it has lasted this long, and so many times as long as any before it. */
#define HANG_NS INT64_C(10000000000)
#define HANG_FACTOR 10

/* Threads that do the same with the same stack. */
struct thread_stack {
    const char *state;
    const char *ranks;
    int64_t threads;
    int64_t working;
    int64_t for_ns;
    text_list path;
    text_list lines;
    const char *detail;
    rank_ranges rank_list;
};

struct thread_now {
    int32_t tid;
    char name[17];
    bool is_main;
    bool is_idle;
    uint32_t row;       /* Of its stack. */
    int64_t waited_ns;  /* For a mutex or a join that `holder` keeps it in, or 0. */
    int64_t longest_ns; /* Of those before. */
    int32_t holder;
    bool joins;
};

typedef ARRAY(struct thread_now) thread_list;

struct rank_now {
    const struct source *source;
    enum fate fate;
    uint32_t row;          /* Of the stack of the thread that calls MPI, or 0. */
    struct open_call call; /* With its peers as the profile numbers them. */
    size_t first_comm;     /* Its communicators, among all the ranks'. */
    size_t comm_count;
};

struct comm_now {
    uint32_t comm;
    uint32_t size;
    uint32_t entered;
    uint32_t names[RECENT_COLLECTIVES]; /* In the profile's names, or NONE. */
};

struct now {
    struct table *stacks;
    struct map rows_by_key;
    struct frame_cache *frames;
    ARRAY(struct rank_now) ranks; /* Those that have used MPI, in order. */
    ARRAY(struct comm_now) comms;
    int64_t longest_call_ns;

    /* The longest deadlock among threads, and the ranks that have any. */
    const char *deadlock;
    int64_t deadlock_ns;
    uint32_t deadlock_rank;
    uint32_t deadlock_row;
    rank_ranges deadlocked;
};

extern const struct topic now_topic;

/* Adds the stacks of a process's live threads to the table, and lists those threads. */
thread_list stacks_add_process(struct report *report, struct now *now, struct loaded *loaded);

/* As in "computing in main > solve", escaped. */
const char *stack_shown(const struct table *stacks, uint32_t row);

/* As in "MPI_Recv from rank 1 with tag 7 on MPI_COMM_WORLD". `size` is the communicator's, or 0. */
const char *call_shown(struct arena *arena, const struct open_call *call, uint32_t size);

/* As in "14 minutes". */
const char *duration_shown(struct arena *arena, int64_t ns);

void deadlock_add_process(struct report *report, struct now *now, const struct loaded *loaded,
                          thread_list threads);
void deadlock_find(struct report *report, const struct now *now);

void hang_add_process(struct report *report, struct now *now, struct loaded *loaded,
                      thread_list threads);
void hang_find(struct report *report, const struct now *now);
