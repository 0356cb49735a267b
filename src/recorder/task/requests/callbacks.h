/* Callbacks that are due. They wait until the public call that caused them has done its work, and
 * those that a callback causes wait until it has returned. So a thread is in one callback at most,
 * and two threads never wait for each other's turn at a target. */
#pragma once

#include "recorder/task/requests/bytes.h"

/* For a response, which follows it, or else for the listeners of one target. */
struct call {
    struct call *next; /* In a queue, these two are a heap's children. */
    struct call *other;
    uint64_t sequence;
    uint32_t inbox; /* 0 for listeners. */
    takt_scope scope;
    takt_kind *kind;
};

ALWAYS_INLINE takt_response *call_response(const struct call *call) {
    return (takt_response *)(call + 1);
}

/* Responses that are due together go in the order of their priorities. */
void calls_add_response(struct worker *worker, struct call *call, uint32_t inbox);
void calls_add_listeners(struct worker *worker, takt_scope scope, takt_kind *kind);

/* Comes back after a callback, for which the worker was left. False in a child that it forked. */
ALWAYS_INLINE bool calls_return(struct worker *worker) {
    return this_worker == worker && worker->made && worker_enter();
}

/* Waits until no other thread is in a callback of `source`, unless this one is in any. */
void calls_await(const struct worker *worker, const void *source);

/* Each frees its call, and returns what calls_return did. */
bool inbox_deliver(struct worker *worker, struct call *call);
bool listeners_call(struct worker *worker, struct call *call);
