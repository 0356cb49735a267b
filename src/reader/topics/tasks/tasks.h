/* What a run's tasks did: by kind, by worker, and along the critical path. */
#pragma once

#include "reader/report/report.h"
#include "store/tasks.h"

/* A kind of task, or in the top row all of them. */
struct task_kind {
    int64_t submitted;
    int64_t internal;
    int64_t executed;
    int64_t failed;
    int64_t cancelled;
    int64_t unfinished[TASK_STATES]; /* By the last state that they reached. */
    int64_t peaks[TASK_GAUGES];      /* The highest of any one process. */
    int64_t unknowns;                /* Bits of enum task_unknown. */
    int64_t total_ns[TASK_STATES];
    struct histogram lengths[TASK_STATES];

    /* The longest path that it is on, and its part of that. */
    int64_t path_ns;
    int64_t path_id;
    int64_t critical_ns;
    int64_t critical_tasks;

    /* Only the top row has the rest. */
    int64_t unnamed_ns; /* Of the critical path, in kinds that it had no room for. */
    int64_t span_ns;    /* The longest of any process. */
    int64_t processes;  /* That have workers. */
    struct memory_counts memory;
    text_list notes; /* What the runtimes do not tell. */
};

struct task_worker {
    int64_t id;
    int64_t rank;
    int64_t pid;
    int64_t executed;
    int64_t busy_ns;
    int64_t idle_ns; /* The rest of the time from its process's first task to its last. */
    int64_t order;
};

struct tasks {
    struct table *kinds;
    struct table *times; /* The same rows, with other columns. */
    struct table *workers;
    uint32_t paths; /* How many have been the longest so far. */
};

ALWAYS_INLINE int64_t kind_unfinished(const struct task_kind *kind) {
    return capped_sum(capped_sum(kind->unfinished[STATE_WAITING], kind->unfinished[STATE_QUEUED]),
                      kind->unfinished[STATE_RUNNING]);
}

/* The topic's steps. */
void tasks_add_process(struct report *report, void *state, struct loaded *loaded);
void tasks_finish(struct report *report, void *state);
void tasks_find(struct report *report, void *state);
void tasks_describe(struct report *report, void *state);
