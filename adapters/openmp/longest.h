/* The longest chain of the tasks that something will wait for. Any thread may add to it. */
#pragma once

#include "tasking/graph.h"

#include <sched.h>

struct longest {
    bool is_locked;
    uint64_t ticks; /* The chain's, for a look without the lock. */
    struct adapter_chain chain;
};

ALWAYS_INLINE void longest_lock(struct longest *longest) {
    while (__atomic_test_and_set(&longest->is_locked, __ATOMIC_ACQUIRE))
        sched_yield();
}

void longest_add(struct longest *longest, const struct adapter_chain *chain);
