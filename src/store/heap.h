/* The bytes of what --heap knows beyond its counters. */
#pragma once

#include "store/format.h"

enum {
    RECORD_HEAP = 0x140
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

static_assert(sizeof(struct heap_record) == RECORD_UNIT, "format");
