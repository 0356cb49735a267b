/* The bytes of what --heap knows beyond its counters. */
#pragma once

#include "store/format.h"

enum {
    RECORD_HEAP = 0x140,
    RECORD_HOLDERS,
    RECORD_HOLDER,
};

enum heap_counter {
    HEAP_ALLOC_COUNT,
    HEAP_ALLOC_BYTES,
    HEAP_FREE_COUNT,
    HEAP_FREE_BYTES,
    HEAP_COUNTERS
};

struct heap_record {
    struct record record;
    uint32_t generation;
    uint32_t node; /* Where the thread that raised the peak was. */
    int64_t peak;
    int64_t live;                  /* Writer's. */
    int64_t strays[HEAP_COUNTERS]; /* Writer's: counts that no thread has taken into its tree. */
};

/* The sums of all holders. Their bytes are estimates, from samples. */
struct holders_record {
    struct record record;
    uint32_t generation;
    uint32_t spare;
    uint64_t peaks; /* How often `peak` has risen. */
    int64_t peak;
    int64_t live;
    char more_spare[24];
};

/* What one call stack has allocated. */
struct holder_record {
    struct record record;
    uint32_t generation;
    uint32_t entry; /* The id at which the stack ends. */
    uint64_t
        peaks; /* At its latest change. If there have been more since, it had `live` at the peak. */
    int64_t at_peak;
    int64_t live;
    int64_t allocated;
    int64_t blocks;
    char spare[8];
};

static_assert(sizeof(struct holders_record) == RECORD_UNIT, "format");
static_assert(sizeof(struct holder_record) == RECORD_UNIT, "format");
static_assert(sizeof(struct heap_record) == RECORD_UNIT, "format");
