/* Calls that need not nest: they may overlap each other, and end on another thread. */
#pragma once

#include "recorder/adapter_api/adapter.h"

/* Where and when one began. All zero is one that is not recorded. */
struct adapter_interval {
    uint64_t began;
    int32_t pid;
    uint32_t generation;
    uint32_t node;
    uint16_t depth;
};

EXPORT struct adapter_interval takt_adapter_interval_begin(void);

/* Adds a finished call under the region where it began, whose self time stays as it is. On the
 * timeline it is a span of `track`. */
EXPORT void takt_adapter_interval_end(const struct adapter_interval *interval, const char *name,
                                      const char *track);
