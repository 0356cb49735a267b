/* cmocka, and random numbers that are the same in every run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* splitmix64 */
static inline __attribute__((unused)) uint64_t random_word(void) {
    static uint64_t seed;
    uint64_t word = seed += 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

static inline __attribute__((unused)) size_t random_below(size_t limit) {
    return random_word() % limit;
}
