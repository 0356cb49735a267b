/* What a run's tasks did: by kind, by worker, and along the critical path. */
#pragma once

#include "profile/figures.h"
#include "profile/profile.h"
#include "store/tasks.h"

struct task_kind {
    const char *name;
    uint64_t submitted;
    uint64_t internal;
    uint64_t executed;
    uint64_t failed;
    uint64_t cancelled;
    uint64_t unfinished[TASK_PHASES]; /* By the last phase that they reached. */
    uint64_t peaks[TASK_LEVELS];      /* The highest of any one process. */
    uint64_t blindness;               /* Bits of enum task_blindness. */
    struct figures phases[TASK_PHASES];
    uint64_t critical_tasks;
    int64_t critical_ns;
};

struct task_worker {
    const char *name;
    int32_t id;
    int32_t pid;
    uint32_t rank;
    uint64_t executed;
    int64_t busy_ns;
    int64_t idle_ns; /* The rest of the time from its process's first task to its last. */
};

struct task_summary {
    bool any;
    struct task_kind all;              /* Its `critical_ns` is the length of the critical path. */
    ARRAY(struct task_kind) kinds;     /* The longest running first. */
    ARRAY(struct task_worker) workers; /* By process, then by id. */
    size_t processes;                  /* That have workers. */
    int64_t span_ns;                   /* The longest of any process. */
    int64_t unnamed_ns;                /* Of the critical path, in kinds that it had no room for. */
    struct memory_counts memory;
    struct texts notes; /* What the runtimes do not tell. */
};

struct task_summary *tasks_summarise(struct profile *profile);

/* How many of a process's tasks have not completed. */
uint64_t tasks_unfinished(const struct image *image);

uint64_t task_kind_unfinished(const struct task_kind *kind);

/* False if some task was left out of it. */
bool task_peak_is_known(const struct task_kind *kind, enum task_phase phase);

/* The running time over the critical path, or NAN if that is empty. */
double tasks_speedup(const struct task_summary *summary);
