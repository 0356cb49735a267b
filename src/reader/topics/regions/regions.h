/* The timed regions, merged over threads and ranks, and each thread's own. */
#pragma once

#include "reader/report/report.h"
#include "reader/topics/regions/accumulator.h"

struct regions {
    struct accumulator timed;
    struct table *shown; /* Under --samples and --instances, others give this its rows. */
    struct table *threads;
    struct figures all; /* Of the timed regions, once they are finished. */
};

extern const struct topic regions_topic;

/* This topic alone, for those who need only its figures. */
extern const struct topic *const only_regions[];

struct regions *regions_of(const struct report *report);

/* Adds a row to the table of threads, and returns the empty table of its regions. */
struct table *regions_add_thread(struct report *report, const struct loaded *loaded,
                                 const struct image_thread *thread);

/* As in "rank 2, thread 'main' (pid 7, tid 7)". */
const char *thread_shown(const struct report *report, uint32_t rank, const char *name, int64_t pid,
                         int64_t tid);

/* A row under --instances. The peer and the tag are absent unless all its messages agree. */
struct instance {
    struct timed timed;
    int64_t rank;
    int64_t peer;
    int64_t tag;
    int64_t bytes;
};

struct thread_row {
    int64_t rank;
    int64_t pid;
    int64_t tid;
    int64_t count;
    struct table *regions;
};

/* The topic's steps. */
void regions_add_process(struct report *report, void *state, struct loaded *loaded);
void regions_find(struct report *report, void *state);
void regions_describe(struct report *report, void *state);
