/* How many processes a run had, how much CPU time they used, and how much of it takt missed. */
#pragma once

#include "reader/profile/endings.h"

struct usage {
    struct cpu_time seen;      /* Of whole processes, from their fork to their end. */
    struct cpu_time unsampled; /* The part of that which is in no sampler's account. */
    struct cpu_time awaited; /* What the kernel told the ranks of themselves and their children. */
    int64_t lived_ns;        /* Of the processes with no file. */
    int64_t outside_ns;      /* What the watcher has sampled. */
    bool whole_run;
    bool ranked;
    ARRAY(struct replaced_rank) replaced_ranks;
};

/* The time that a process's own file tells of. */
struct cpu_time usage_known(const struct image *image);

void usage_add(struct profile *profile, struct usage *usage, const struct loaded *loaded);

/* For a file of the watcher's. */
void usage_add_outside(struct usage *usage, const struct process_header *header);

/* Sets the profile's totals, and warns of what was not recorded. */
void usage_finish(struct profile *profile, struct usage *usage, const struct endings *endings);
