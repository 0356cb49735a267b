/* One thread's samples, added up as they come in a tree of call stacks. */
#pragma once

#include "base/registry.h"
#include "sample/unwind.h"
#include "store/samples.h"
#include "store/writer.h"

enum {
    REMEMBERED = 64
};

/* All zero at first. */
struct stacks {
    struct registry entries;
    struct arena arena;
    struct stacks_record *record; /* The one being filled. */
    /* The latest sample's entries, outermost first. The next one mostly begins the same way, and is
     * then spared the hash table, whose lines have long left the cache. */
    struct stack_entry *latest[REMEMBERED];
};

/* Adds the unwinder's stack, under a region's node and a phase's name. Either id may be 0. */
void stacks_add(struct stacks *stacks, const struct unwinder *unwinder, uint32_t node,
                uint32_t phase, uint64_t weight);
