/* A profile's samples, added up by function, line, caller, phase and region. */
#pragma once

#include "profile/symbols.h"
#include "profile/table.h"

struct function_count {
    uint32_t name;
    uint64_t self;
    uint64_t total;
    int64_t self_ns;
    int64_t total_ns;
    uint64_t visit; /* So that a stack counts once for a function that recurs in it. */
};

struct line_count {
    struct code_place place;
    uint64_t samples;
};

struct caller_count {
    uint32_t callee;
    uint32_t caller;
    uint64_t samples;
    uint64_t visit;
};

/* The samples of the run, of a phase's name, or of a region's name. Lists have the largest first.
 */
struct sample_group {
    uint32_t name;
    uint64_t samples;
    uint64_t count; /* Of a phase: how often it was open, and for how long. */
    int64_t duration_ns;
    bool open;
    ARRAY(struct function_count) functions;
    ARRAY(struct line_count) lines;
    struct map by_function;
    struct map by_line;
};

struct group_list {
    struct sample_group *items;
    size_t count;
    struct map by_name;
};

struct phase_instance {
    uint32_t name;
    int32_t pid;
    int64_t start_ns;
    int64_t duration_ns;
    uint64_t samples;
    bool open;
};

struct samples {
    struct symbols *symbols;
    struct sample_group run;
    struct group_list phases;           /* In the order of their first starts. */
    struct group_list regions;          /* Each has only the samples for which it was innermost. */
    ARRAY(struct caller_count) callers; /* By callee, and then the largest first. */
    ARRAY(struct phase_instance) instances;
    struct table *stacks;    /* Regions, then functions, as a tree. */
    struct table *functions; /* The same, flat. */
    uint64_t partial;        /* Samples whose stacks do not reach their thread's start. */
    int64_t sampled_ns;
    struct sampling_account account; /* Summed over the processes. */
};

struct samples *samples_gather(struct profile *profile);

/* The same, and feeds these metrics' reductions across ranks. */
struct samples *samples_gather_reducing(struct profile *profile, struct metrics *metrics);

/* The threads' lifetimes, less their CPU time. */
int64_t samples_waiting_ns(const struct samples *samples);

/* The callers of a function. Returns how many. */
size_t samples_callers(const struct samples *samples, uint32_t callee,
                       const struct caller_count **first);

struct phase_instance phase_instance_of(struct profile *profile, struct loaded *loaded,
                                        const struct phase_record *phase);
