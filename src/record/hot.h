/* The short path of a begin and an end, shared by named regions and instrumented functions.
 *
 * It handles a known child and a duration within the node's usual range. Whatever else happens
 * is left to a tail call, so that no register needs saving. Every instruction here is counted. */
#pragma once

#include "record/tree.h"

/* Out of line: finishes the call at `cursor`, or its histogram's carry, and releases the thread. */
void hot_end_unusual(struct thread *thread, uintptr_t cursor, uint64_t now);
void hot_end_carry(struct thread *thread, uintptr_t cursor, const uint16_t *count);

/* Starts the node at `child`, and releases the thread into it. */
ALWAYS_INLINE void hot_start(struct thread *thread, uintptr_t child) {
    node_at(child)->stamp = (int64_t)~counter_ticks();
    thread_release(thread, child);
}

/* Ends the node at `cursor`, and releases the thread into its parent. */
ALWAYS_INLINE void hot_stop(struct thread *thread, uintptr_t cursor) {
    struct node *node = node_at(cursor);
    uint64_t now = counter_ticks();
    uint64_t duration = now - (uint64_t)~node->stamp;
    if (UNLIKELY(duration > node->usual_max || (uint32_t)duration < node->usual_min)) {
        hot_end_unusual(thread, cursor, now);
        return;
    }
    node->stamp = (int64_t)now;
    node->total += duration;
    node->calls++;
    /* The histogram gets the previous duration. An address that depends on the fresh clock
     * reading would stall the pipeline for about as long as the reading takes. */
    uint16_t *count = node->histogram->dense + bucket_of_pending(node->pending);
    node->pending = (uint32_t)duration + BUCKET_BIAS;
    if (UNLIKELY(++*count == 0)) {
        hot_end_carry(thread, cursor, count);
        return;
    }
    thread_release(thread, node->entry.parent);
}

/* These two return false, having changed nothing, if the call must go the long way. */
ALWAYS_INLINE bool hot_begin(uint64_t key) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (!GATE_OPEN(thread->plain_gate, cursor))
        return false;
    thread_hold(thread, cursor);
    uintptr_t child = table_find(thread, cursor, key);
    if (UNLIKELY(!child)) {
        thread_release(thread, cursor);
        return false;
    }
    hot_start(thread, child);
    return true;
}

ALWAYS_INLINE bool hot_end(uint64_t key) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (!GATE_OPEN(thread->plain_gate, cursor) || UNLIKELY(entry_at(cursor)->key != key))
        return false;
    thread_hold(thread, cursor);
    hot_stop(thread, cursor);
    return true;
}
