/* One thread's samples, added up as they come in a tree of call stacks. */
#pragma once

#include "base/registry.h"
#include "store/samples.h"
#include "unwind/unwind.h"

enum {
    REMEMBERED = 64
};

/* All zero at first. */
struct stacks {
    struct registry entries;
    struct chunk_list chunks;
    struct stacks_record *record; /* The one being filled. */
    struct stack_entry *added;    /* The one that the latest sample was counted in. */
    /* The latest sample's entries, outermost first. The next one mostly begins the same way, and is
     * then spared the hash table, whose lines have long left the cache. */
    struct stack_entry *latest[REMEMBERED];
};

enum stack_outcome {
    STACK_ADDED,
    STACK_PAST_LIMIT, /* It is counted under STACK_OTHER. */
    STACK_DROPPED,
};

/* Any of the three ids may be 0. */
struct sample {
    uint32_t life;
    uint32_t node;
    uint32_t phase;
    uint64_t weight;
    bool in_kernel;
    uint32_t mark; /* If not 0, the stack ends in an entry with this module and this address. */
    uint64_t address;
};

/* Adds the unwinder's stack. With no unwinder, the stack is the mark alone. */
enum stack_outcome stacks_add(struct stacks *stacks, struct target *target,
                              const struct unwinder *unwinder, const struct sample *sample);

/* Equal for stacks that may stand for each other in a history, on any thread. */
uint16_t stacks_key(const struct unwinder *unwinder, uint64_t wait);

/* Adds time to the history, for a stack that has had it just now. No signal may come. */
void stacks_add_history(struct target *target, const struct stack_entry *entry, uint16_t key,
                        int64_t ns, int64_t now_ns);

/* Notes whose the latest sample was. */
void stacks_sign(struct stacks *stacks, int32_t tid);
