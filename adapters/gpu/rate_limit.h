/* Lets something dear be done for every launch of a burst, and then only now and then. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    BURST = 1 << 15
};

/* `due_ns` starts as INT64_MIN. Over time, one call in each `interval_ns` returns true. */
static inline __attribute__((unused)) bool rate_allows(int64_t *due_ns, int64_t now_ns,
                                                       int64_t interval_ns) {
    int64_t next_ns = MAX(*due_ns, now_ns - BURST * interval_ns);
    if (next_ns > now_ns)
        return false;
    *due_ns = next_ns + interval_ns;
    return true;
}
