/* The CUDA contexts that have launched something, and the stream captures that are under way. */
#pragma once

#include "cuda/library.h"

/* Never freed. The sampler changes its own fields under the control lock. */
struct context {
    struct context *older;
    CUcontext handle; /* NULL once it has been destroyed. */
    uint32_t device;
    CUevent event; /* Follows the work that is waited for. */
    bool overdue;  /* The latest wait was given up. */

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

/* The context is about to be destroyed. */
void contexts_remove(struct context *context);

/* Bracket CUDA calls of takt's own, which must not block. The first returns the handle, or NULL if
 * it has gone or any stream is being captured, and there is then nothing to leave. */
CUcontext contexts_visit(const struct context *context);
void contexts_leave(void);

void contexts_capture_begins(void);
void contexts_capture_ends(void);
bool contexts_capturing(void);

/* Waits, for a while, until a count that other threads change is 0. Returns whether it is. */
bool await_zero(const uint32_t *count, int64_t timeout_ns);

/* Two threads that each write one field and then read the other's need this order. */
#define ORDERED(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define ORDERED_STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_SEQ_CST)
#define ORDERED_STEP(field, step) __atomic_fetch_add(&(field), (uint32_t)(step), __ATOMIC_SEQ_CST)
