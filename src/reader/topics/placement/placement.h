/* Where the working threads ran, and why they had to wait for a CPU. */
#pragma once

#include "reader/report/report.h"
#include "store/places.h"

/* The threads of one process, and what they had of their machine. */
struct placed_process {
    uint64_t boot;
    const char *host;
    uint32_t rank;
    double began_ns; /* On the machine's monotonic clock. */
    double ended_ns;
    struct machine_record machine;
};

struct placed_thread {
    uint32_t process;
    uint32_t allowed; /* Among the sets of CPUs. */
    double cpu_ns;
    double ready_ns;
};

struct cpu_set {
    uint64_t words[MOST_CPUS / 64];
    uint32_t count;
    const char *text;
};

struct placement {
    struct table *table;
    ARRAY(struct placed_process) processes;
    ARRAY(struct placed_thread) threads;
    ARRAY(struct cpu_set) sets;
    struct map sets_by_hash;
    bool uses_openmp;
};

/* The topic's step. */
void placement_find(struct report *report, void *state);
