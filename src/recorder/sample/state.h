/* The sampler's state in one process. A forked child finds it zeroed. */
#pragma once

#include "base/registry.h"
#include "base/system.h"
#include "store/samples.h"
#include "unwind/target.h"

struct sampling {
    /* Guards the threads and the phase. It is taken before the process's lock, never after. */
    uint32_t lock;
    bool started; /* Sources have been on, and CPU time is being added up. */
    bool wanted;  /* They are to be on, unless something below forbids it. */
    bool running; /* They are on. */
    uint32_t pauses;
    int64_t switched_ns;
    bool was_brief; /* The last time that they were on. */
    struct spare_stack *spare_stacks;
    struct launch *spare_launches;
    uint32_t timers;
    struct sampled_thread *threads;
    struct sampled_thread *spare_threads;
    int64_t lived_ns; /* The lifetimes of the threads that have ended. */
    uint32_t ended_threads;
    uint32_t accounted_generation;
    int64_t balance_ns;     /* See source.c. */
    struct cpu_time before; /* What the process had used when the account began. */
    struct chunk_list life_chunks;
    uint32_t life_count;
    int32_t own_tid; /* Of takt's background thread, which is not sampled. */

    uint64_t ticket; /* Of the open phase, or 0. */
    uint64_t tickets;
    bool manual;
    bool exiting;
    struct phase_record *phase;
    const struct name_record *phase_name;
    uint64_t samples_before;
    struct chunk_list phase_chunks;
    struct registry phase_sums; /* By name. */
    uint64_t phase_count;

    struct control_request *request;
    bool request_sought;
    uint32_t request_taken;

    struct target target;

    /* Most processes never have a second thread, and so need no table. */
    struct sampled_thread **by_tid;
    struct sampled_thread *only_chain;
};

/* NULL until sampling_start has succeeded. */
extern struct sampling *sampling;

/* Starts the recorder, and finds the state. Returns false if it cannot be used from this call. */
bool sampling_start(void);

bool sampling_under_thread_sanitizer(void);

/* Whether the process is to be sampled only by the watcher. */
bool sampling_is_outside(void);

void sampling_lock(struct signal_guard *guard);
void sampling_unlock(const struct signal_guard *guard);
