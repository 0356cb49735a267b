/* The buckets of a duration histogram: 16 to each doubling of (ticks + 16).
 *
 * The middle of a bucket is within 3.2% or half a tick of any duration in it. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>
#include <string.h>

enum {
    BUCKET_BIAS = 16,
    DENSE_BUCKETS = 27 * 16,
    ALL_BUCKETS = 60 * 16,
    BUCKET_OFFSET = (1023 + 4) * 16,
    LONGEST_DENSE = INT32_MAX - BUCKET_BIAS,
};

static inline __attribute__((unused)) unsigned bucket_of(uint64_t ticks) {
    uint64_t biased = ticks + BUCKET_BIAS;
    unsigned shift = 59U - (unsigned)__builtin_clzll(biased);
    return shift * 16 + (unsigned)(biased >> shift) - 16;
}

/* The same plus BUCKET_OFFSET, for a biased duration of a dense bucket, in fewer instructions: the
 * exponent and top four mantissa bits of a double. The conversion is exact, so it raises no flag.
 */
ALWAYS_INLINE uint64_t biased_bucket_of(uint32_t pending) {
    double value = (int32_t)pending;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 48;
}

static inline __attribute__((unused)) double bucket_middle(unsigned bucket) {
    double width = (double)(UINT64_C(1) << bucket / 16);
    return (16 + bucket % 16) * width - BUCKET_BIAS + (width - 1) / 2;
}
