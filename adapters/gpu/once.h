/* For warnings that are given once. */
#pragma once

#include <stdbool.h>

/* Whether this is the first call with this flag. */
static inline __attribute__((unused)) bool first_time(bool *flag) {
    return !__atomic_exchange_n(flag, true, __ATOMIC_RELAXED);
}
