/* The short path of a begin and an end, shared by named regions and instrumented functions.
 *
 * It handles a child that is in the cache of call sites, and a duration within the node's usual
 * range. All else is left to a tail call, so that no register needs saving. The callers' own
 * argument stays first and the key second, so that none needs moving either.
 *
 * A thread that is traced, or has a budget, has the plain gate shut, and goes on to this same code
 * in another way. So neither costs the plain way anything. The budget's gate is tried last, so that
 * it costs a trace nothing either, but its code comes first: a taken jump would show there. */
#pragma once

#include "recorder/budget/budget.h"
#include "recorder/regions/tree.h"
#include "recorder/trace/trace.h"

enum way {
    WAY_PLAIN,
    WAY_TRACED,
    WAY_BUDGETED
};

/* What to do with a call that the tree does not expect. */
typedef void (*hot_fallback)(void *argument);

/* Out of line. Each is entered with the thread held, and releases it. */
void hot_begin_further(void *argument, uint64_t key, hot_fallback fallback);
void hot_begin_budgeted(void *argument, uint64_t key, hot_fallback fallback);
void hot_end_budgeted(uint64_t now);
void hot_end_unusual(uint64_t now);
void hot_end_carry(uint64_t biased_bucket);

/* Keeps the compiler from deriving a second address from this one, in another instruction. */
ALWAYS_INLINE uintptr_t opaque(uintptr_t value) {
    __asm__("" : "+r"(value));
    return value;
}

/* Starts the node at `child`, and releases the thread into it. On the other ways it may
 * instead return false, with the thread still held. */
ALWAYS_INLINE bool hot_start(struct thread *thread, uintptr_t child, enum way way) {
    if (way == WAY_BUDGETED) {
        if (UNLIKELY(!budget_skips(node_at(child))))
            return false;
        node_at(child)->stamp = STAMP_UNTIMED;
        thread_release(thread, child);
        return true;
    }
    uint64_t now = counter_ticks();
    if (way == WAY_TRACED && UNLIKELY(!trace_ready(thread, now)))
        return false;
    node_at(child)->stamp = (int64_t)~now;
    if (way == WAY_TRACED)
        trace_put(thread, (uint32_t[]){event_time(now), node_at(child)->id}, 2);
    thread_release(thread, child);
    return true;
}

/* The node's fields as seen from a cursor, so that one register addresses them all. */
#define HOT(cursor, field)                                                                         \
    (*(__typeof__(((struct node *)0)->field) *)((char *)(cursor) + offsetof(struct node, field) -  \
                                                offsetof(struct node, entry) - CURSOR_READY))

/* Ends the node at `cursor`, and releases the thread into its parent. */
ALWAYS_INLINE void hot_stop_at(struct thread *thread, uintptr_t cursor, uint64_t now) {
    uint64_t duration = now + opaque((uint64_t)HOT(cursor, stamp)) + 1;
    if (UNLIKELY(duration > HOT(cursor, usual_max) ||
                 (uint32_t)duration < HOT(cursor, usual_min))) {
        hot_end_unusual(now);
        return;
    }
    HOT(cursor, stamp) = (int64_t)now;
    HOT(cursor, total) += duration;
    HOT(cursor, calls)++;
    /* The histogram gets the previous duration. An address that depends on the fresh clock
     * reading would stall the pipeline for about as long as the reading takes. */
    uint64_t bucket = biased_bucket_of(HOT(cursor, pending));
    HOT(cursor, pending) = (uint32_t)duration + BUCKET_BIAS;
    if (UNLIKELY(++HOT(cursor, histogram)->dense[bucket - BUCKET_OFFSET] == 0)) {
        hot_end_carry(bucket);
        return;
    }
    thread_release(thread, HOT(cursor, entry.parent));
}

/* The same with the clock's reading and the trace's event, or it returns false like hot_start. */
ALWAYS_INLINE bool hot_stop(struct thread *thread, uintptr_t cursor, enum way way) {
    if (way == WAY_BUDGETED) {
        if (UNLIKELY(HOT(cursor, stamp) != STAMP_UNTIMED)) {
            hot_end_budgeted(counter_ticks());
            return true;
        }
        uintptr_t parent = HOT(cursor, entry.parent);
        HOT(cursor, stamp) = 0;
        HOT(cursor, calls)++;
        thread_release(thread, parent);
        return true;
    }
    uint64_t now = counter_ticks();
    if (way == WAY_TRACED && UNLIKELY(!trace_ready(thread, now)))
        return false;
    if (way == WAY_TRACED)
        trace_put(thread, (uint32_t[]){event_time(now) | 1}, 1);
    hot_stop_at(thread, cursor, now);
    return true;
}

/* hot_start for a thread whose budget gate is open, whether or not the call is to be timed. */
ALWAYS_INLINE bool hot_start_budgeted(struct thread *thread, uintptr_t child) {
    if (hot_start(thread, child, WAY_BUDGETED))
        return true;
    return thread->trace.on ? thread->trace.page && hot_start(thread, child, WAY_TRACED)
                            : hot_start(thread, child, WAY_PLAIN);
}

ALWAYS_INLINE bool hot_gate(struct thread *thread, uintptr_t cursor, enum way way) {
    return gate_open(way == WAY_PLAIN    ? &thread->plain_gate
                     : way == WAY_TRACED ? &thread->traced_gate
                                         : &thread->budget_gate,
                     cursor);
}

ALWAYS_INLINE void hot_begin(struct thread *thread, uintptr_t cursor, void *argument, uint64_t key,
                             hot_fallback fallback, enum way way) {
    thread_hold(thread, cursor);
    uintptr_t child = *site_slot(thread, cursor, argument);
    if (UNLIKELY(entry_at(child)->key != key) || UNLIKELY(entry_at(child)->parent != cursor) ||
        !hot_start(thread, child, way))
        (way == WAY_BUDGETED ? hot_begin_budgeted : hot_begin_further)(argument, key, fallback);
}

ALWAYS_INLINE void hot_end(struct thread *thread, uintptr_t cursor, void *argument, uint64_t key,
                           hot_fallback fallback, enum way way) {
    if (LIKELY(entry_at(cursor)->key == key)) {
        thread_hold(thread, cursor);
        if (hot_stop(thread, cursor, way))
            return;
        thread_release(thread, cursor);
    }
    fallback(argument);
}

/* Defines NAME(argument), with the other ways and LONG_WAY(argument, BEGINS) behind it. */
#define HOT_LADDER(name, step, key_of, long_way, begins)                                           \
    static NOINLINE void name##_long(void *argument) {                                             \
        long_way(argument, begins);                                                                \
    }                                                                                              \
    ALWAYS_INLINE void name(void *argument) {                                                      \
        struct thread *thread = this_thread;                                                       \
        uintptr_t cursor = thread->cursor;                                                         \
        if (LIKELY(hot_gate(thread, cursor, WAY_PLAIN)))                                           \
            step(thread, cursor, argument, key_of(argument), name##_long, WAY_PLAIN);              \
        else if (UNLIKELY(hot_gate(thread, cursor, WAY_TRACED)))                                   \
            step(thread, cursor, argument, key_of(argument), name##_long, WAY_TRACED);             \
        else if (LIKELY(hot_gate(thread, cursor, WAY_BUDGETED)))                                   \
            step(thread, cursor, argument, key_of(argument), name##_long, WAY_BUDGETED);           \
        else                                                                                       \
            name##_long(argument);                                                                 \
    }
