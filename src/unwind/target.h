/* A process whose stacks are walked, and where its samples are stored. */
#pragma once

#include "base/registry.h"
#include "store/write/history.h"

/* Where the latest search found code. With these, a stray address holds up no search for real code.
 */
struct code_ranges {
    size_t count;
    struct code_range {
        uintptr_t low;
        uintptr_t high;
    } items[1024];
};

struct target {
    int32_t pid; /* 0 for the calling process. */
    struct store *store;
    struct chunk_list *chunks; /* For the modules. */
    uint32_t *lock;            /* Guards those two, and the list of code. */
    int64_t most_entries;
    struct code_ranges *ranges; /* May be NULL. */
    int memory_fd;              /* That of another process. */

    struct history history;

    /* The rest is zero at first. */
    const struct code *interpreter; /* The latest of CPython that has been seen. */
    struct registry functions;      /* The ids of the modules that stand for one each. */
    struct code *code;
    int64_t next_search_ns;
    uint32_t module_count;
    uint32_t entry_count;
};
