/* The bytes of GPU work and GPU samples. docs/format.md describes them.
 *
 * Times are in nanoseconds. A record counts only if its generation is the header's. */
#pragma once

#include "store/format.h"

enum {
    RECORD_GPU_WORK = 0x110,
    RECORD_GPU_DEVICE,
    RECORD_GPU_PHASE,
    RECORD_GPU_STALL,
    RECORD_GPU_TARGET,
    RECORD_GPU_IDENTITY,
    RECORD_GPU_SITE,
};

enum gpu_kind {
    GPU_KERNEL,
    GPU_COPY,
    GPU_MEMSET,
    GPU_KINDS
};

/* The kernels, copies or memsets of one name that one node launched. */
struct gpu_work_record {
    struct record record;
    uint32_t generation;
    uint32_t node; /* Or 0. */
    uint32_t name;
    uint32_t kind;
    uint64_t calls;
    uint64_t graph_calls;   /* Those of `calls` that were nodes of a graph. */
    uint64_t untimed_calls; /* Those of `calls` that the times leave out. */
    uint64_t bytes;
    uint64_t total_ns;
    uint64_t min_ns;
    uint64_t max_ns;
};

struct gpu_device_record {
    struct record record;
    uint32_t generation;
    uint32_t device;
    uint64_t span_ns; /* From the first start of work to the last end. */
    uint64_t busy_ns; /* How much of that had any work running. */
    int64_t first_ns; /* That first start, on CLOCK_MONOTONIC. Release 1.0 lacks it. */
};

/* Which GPU a process means by a number. It holds for every generation. */
struct gpu_identity_record {
    struct record record;
    uint32_t generation;
    uint32_t device;
    char uuid[48]; /* Two texts, padded with zeros. */
    char model[96];
};

/* The same work again, by the stack that launched it. */
struct gpu_site_record {
    struct record record;
    uint32_t generation;
    uint32_t node;
    uint32_t entry; /* The stack's last, or 0. */
    uint32_t name;
    uint64_t calls;
    uint64_t inferred_calls; /* Those whose stack is that of an earlier launch. */
    uint64_t total_ns;
    uint64_t tiny_calls;  /* Kernels outside graphs that were shorter than TINY_KERNEL_NS. */
    uint64_t pageable_ns; /* Of copies from or to memory that is not pinned. */
};

enum {
    TINY_KERNEL_NS = 10000
};

/* The samples of a phase that have no address. */
struct gpu_phase_record {
    struct record record;
    uint32_t generation;
    uint32_t phase;  /* A name, or 0 outside phases. */
    uint64_t period; /* In cycles, or 0 if unknown. */
    uint64_t dropped;
    uint64_t non_user;
    uint64_t overflows; /* Each lost a buffer of samples, of unknown number. */
};

/* The samples of a phase at one instruction, for one reason. */
struct gpu_stall_record {
    struct record record;
    uint32_t generation;
    uint32_t phase;
    uint32_t function; /* Three names. `file` is 0 if the line is unknown. */
    uint32_t reason;
    uint32_t file;
    uint32_t line;
    uint64_t offset; /* From the start of the function. */
    uint64_t samples;
    uint64_t not_issued; /* Those of `samples` in whose cycle no other warp issued either. */
};

/* How many launches of a kernel have had a phase of their own. */
struct gpu_target_record {
    struct record record;
    uint32_t generation;
    uint32_t name;
    uint64_t count;
};

static_assert(sizeof(struct gpu_work_record) == 80, "format");
static_assert(sizeof(struct gpu_stall_record) == 56, "format");
