/* The bytes of where threads ran, and of the CPUs that their process had. The watcher writes both.
 */
#pragma once

#include "store/lives.h"

enum {
    RECORD_PLACE = RECORD_LIFE + 1,
    RECORD_MACHINE,
};

enum {
    MOST_CPUS = 2048
};

/* A working thread, as it was last seen. Each figure is -1 if the kernel does not show it. */
struct place_record {
    struct record record;
    uint32_t life; /* The id of its totals, in the same file. */
    int32_t cpu;
    int32_t core; /* The lowest CPU of that core. */
    int32_t numa_node;
    int64_t migrations;
    char spare[32];
    uint64_t allowed[MOST_CPUS / 64];
};

/* The times count from when the watcher first placed a thread of the process. */
struct machine_record {
    struct record record;
    uint32_t online;    /* How many CPUs the machine has, */
    uint32_t available; /* and how many of them the process's cgroup may use. */
    uint32_t quota;     /* In thousandths of a CPU, or 0 if there is none. */
    uint32_t cgroup;    /* Stands for the one that has the quota. */
    int64_t elapsed_ns;
    int64_t busy_ns;      /* Of all the CPUs, with any process. */
    int64_t throttled_ns; /* For which the quota held the cgroup back, summed over the CPUs. */
    char spare[16];
};

static_assert(sizeof(struct place_record) == 320, "format");
static_assert(sizeof(struct machine_record) == RECORD_UNIT, "format");
