/* What the rest of the library needs to know of counters. */
#pragma once

#include "recorder/process/thread.h"

/* Handles live in memory that a forked child inherits. */
struct takt_counter {
    uint32_t slot; /* A byte offset into a thread's counter slots. */
    uint32_t index;
    struct takt_counter *older;
    char name[];
};

/* The latest counter to be made, from which all the others can be reached, or NULL. */
const struct takt_counter *counter_newest(void);

ALWAYS_INLINE struct counter_slot *counter_slot_at(struct thread *thread, uint32_t slot) {
    return (struct counter_slot *)((char *)thread->counters + slot);
}

/* Adds 1 to one counter and `amount` to another, behind an open gate. Returns false, having changed
 * nothing, unless both were last added to under this cursor. */
ALWAYS_INLINE bool counter_add_pair(struct counter_slot *count, struct counter_slot *sum,
                                    uintptr_t cursor, uint64_t amount) {
    if (UNLIKELY(count->cursor != cursor || sum->cursor != cursor))
        return false;
    count->total++;
    count->cell->value = (int64_t)((uint64_t)count->cell->value + 1);
    sum->total += amount;
    sum->cell->value = (int64_t)((uint64_t)sum->cell->value + amount);
    return true;
}

/* Adds to any node of a thread that has been entered. Returns the thread's earlier total. */
int64_t counter_add_at(struct thread *thread, struct node *node, const struct takt_counter *counter,
                       int64_t amount);
