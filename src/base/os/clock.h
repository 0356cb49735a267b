/* The clock: the CPU's counter where the kernel trusts it, else CLOCK_MONOTONIC. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* These values are part of the profile format. */
enum clock_kind {
    CLOCK_KIND_AUTO,
    CLOCK_KIND_COUNTER,
    CLOCK_KIND_MONOTONIC,
};

/* One moment on three clocks. Two anchors give the rate, so that no calibration wait is needed. */
struct anchor {
    uint64_t ticks;
    int64_t monotonic_ns;
    int64_t real_ns;
};

ALWAYS_INLINE uint64_t counter_ticks(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
#error "takt supports x86-64 and AArch64"
#endif
}

int64_t clock_ns(clockid_t clock);

ALWAYS_INLINE uint64_t clock_ticks(enum clock_kind kind) {
    return kind == CLOCK_KIND_COUNTER ? counter_ticks() : (uint64_t)clock_ns(CLOCK_MONOTONIC);
}

/* Turns a wish into the clock that this process can use. */
enum clock_kind clock_choose(enum clock_kind wanted);

/* The rule behind clock_choose, given the kernel's current and available clock sources. */
bool clock_counter_trusted(const char *current, const char *available, bool invariant);

struct anchor clock_anchor(enum clock_kind kind);

/* What two readings cost, in 1/256 ticks. Takes a few microseconds. */
uint64_t clock_pair_cost(enum clock_kind kind);
