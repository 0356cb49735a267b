/* A profile's GPU work, by the region that launched it, and its GPU samples, by phase. */
#pragma once

#include "profile/profile.h"
#include "store/gpu.h"

/* A region, or some work of one name under its parent. */
struct gpu_row {
    uint32_t parent; /* Row 0 is the top, and has the sum of all. */
    uint32_t name;
    uint32_t depth;
    uint32_t kind;        /* An enum gpu_kind, or GPU_KINDS for a region. */
    uint32_t first_child; /* The largest. 0 ends these two lists. */
    uint32_t next_sibling;
    int64_t total_ns; /* Children included. */
    int64_t min_ns;   /* These two mean nothing unless some call was timed. */
    int64_t max_ns;
    uint64_t calls;
    uint64_t graph_calls;
    uint64_t untimed_calls;
    uint64_t bytes;
};

/* Summed over the processes that use a device of this number. */
struct gpu_device {
    uint32_t id;
    uint32_t processes;
    int64_t busy_ns;
    int64_t idle_ns; /* Between a process's first and last work. */
};

struct gpu_stall {
    uint32_t name;
    uint64_t samples;
    uint64_t not_issued; /* A part of `samples`. */
};

/* A phase, a function of a phase, or a line of a function. Lists have the largest first. */
struct gpu_group {
    uint32_t name;    /* NONE outside phases. In a line it is the file's, or NONE. */
    uint64_t place;   /* In a line: its number, or with no file the instruction's offset. */
    uint64_t samples; /* In a phase, these include the next two. */
    uint64_t dropped;
    uint64_t non_user;
    uint64_t overflows;
    ARRAY(struct gpu_stall) stalls;
    ARRAY(struct gpu_group) parts;
    struct map by_place;
};

struct gpu_target {
    const char *name;
    uint64_t count;
};

/* Names are indices in the profile's. */
struct gpu {
    bool present;
    ARRAY(struct gpu_row) rows;
    uint64_t calls[GPU_KINDS];
    ARRAY(struct gpu_device) devices;
    ARRAY(struct gpu_target) targets; /* By name. */
    struct gpu_group run;             /* Its parts are the phases. */
    uint64_t period_cycles;           /* The longest, or 0 if unknown. */
};

/* Under `flat`, work lies under the name of its innermost region alone. */
struct gpu *gpu_gather(struct profile *profile, bool flat);

/* The next row from the top down, or 0 after the last. Unless `descend`, it skips the children. */
uint32_t gpu_next_row(const struct gpu *gpu, uint32_t row, bool descend);

/* For gpu_gather: adds a record if it is one of samples, and sorts once all are in. */
void gpu_samples_add(struct gpu *gpu, struct profile *profile, struct loaded *loaded,
                     const struct aside *aside);
void gpu_samples_sort(struct gpu_group *group);

/* One line on what a stall reason means. */
const char *gpu_stall_meaning(const char *reason);
