/* The CUDA contexts that have launched something, and the stream captures that are under way. */
#pragma once

#include "library.h"

/* Never freed. The sampler changes its own fields under the control lock. */
struct context {
    struct context *older;
    CUcontext handle; /* NULL once it has been destroyed. */
    uint32_t device;

    uint64_t stretch; /* What its latest launches belong to, or 0 for nothing. */
    struct collector *collector;
    uint32_t launching; /* How many threads are inside a launch. */
    uint32_t launches;  /* How many have been made. It wraps. */
    bool switching;     /* Launches must wait for the control lock. */
    bool refused;
    int64_t drain_due_ns;
};

struct context *contexts_newest(void);

/* These two return NULL for no context, and the first also for one that has launched nothing. */
struct context *contexts_find(CUcontext handle);
struct context *contexts_add(CUcontext handle);

/* Waits for a context's work. `is_current` says that it is the calling thread's. Returns false if
 * that cannot be done now, as while any stream is being captured. */
bool contexts_wait(const struct context *context, bool is_current);

void contexts_capture_begins(void);
void contexts_capture_ends(void);
bool contexts_capturing(void);

/* Waits, for a while, until a count that other threads change is 0. Returns whether it is. */
bool await_zero(const uint32_t *count, int64_t patience_ns);

/* Two threads that each write one field and then read the other's need this order. */
#define ORDERED(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define ORDERED_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)
#define ORDERED_STEP(field, step) __atomic_fetch_add(&(field), (uint32_t)(step), __ATOMIC_SEQ_CST)
