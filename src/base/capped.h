/* Arithmetic that stops at the ends of the range, so that no input makes it wrap. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>

ALWAYS_INLINE int64_t capped_sum(int64_t a, int64_t b) {
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return b < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

ALWAYS_INLINE int64_t capped_difference(int64_t a, int64_t b) {
    int64_t difference;
    if (__builtin_sub_overflow(a, b, &difference))
        return b > 0 ? INT64_MIN : INT64_MAX;
    return difference;
}

ALWAYS_INLINE int64_t capped_count(uint64_t count) {
    return (int64_t)MIN(count, INT64_MAX);
}

ALWAYS_INLINE int64_t whole_number(double value) {
    if (value > -0x1p63 && value < 0x1p63)
        return (int64_t)(value + (value < 0 ? -0.5 : 0.5));
    return value < 0 ? INT64_MIN : INT64_MAX;
}

/* Adds a share of `more`, which is exact if that share is all of it. */
ALWAYS_INLINE void add_share(int64_t *sum, int64_t more, double share) {
    *sum = capped_sum(*sum, share < 1 ? whole_number((double)more * share) : more);
}
