/* Random draws in integers alone, since floating point would set the program's exception flags. */
#pragma once

#include "base/hash.h"

enum {
    RANDOM_ONE = 1 << 16
};

/* Any value will do as the first state. */
ALWAYS_INLINE uint64_t random_next(uint64_t *state) {
    *state += GOLDEN_RATIO;
    return fold_product(*state, *state ^ 0xd1b54a32d192ed03U);
}

/* An exponential variable whose mean is RANDOM_ONE. */
ALWAYS_INLINE uint64_t random_exponential(uint64_t *state) {
    enum {
        LN_2 = 45426,
        BOW = 27582, /* log2(1 + f) is within 0.001 of f + f (1 - f) (BOW - LEAN f). */
        LEAN = 10249
    };
    uint64_t word = random_next(state) | 1;
    unsigned zeros = (unsigned)__builtin_clzll(word);
    uint64_t f = word << zeros << 1 >> 48;
    uint64_t log2 = f + (f * (RANDOM_ONE - f) * (BOW - LEAN * f / RANDOM_ONE) >> 32);
    return ((zeros + 1) * (uint64_t)RANDOM_ONE - log2) * LN_2 / RANDOM_ONE;
}

/* How many trials fail before one succeeds, if each has one chance in `odds`, which is over 1. */
ALWAYS_INLINE uint64_t random_failures(uint64_t *state, uint32_t odds) {
    /* The first terms of the series for -1 / ln(1 - 1 / odds). */
    uint64_t scale = (uint64_t)odds * RANDOM_ONE - RANDOM_ONE / 2 - RANDOM_ONE / (12 * odds - 6);
    return random_exponential(state) * scale >> 32;
}
