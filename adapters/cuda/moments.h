/* CUPTI's timestamps on takt's clocks. CUPTI reads the wall clock, which can be stepped, and asking
 * it to read another loses timestamps in some versions. One thread at a time. */
#pragma once

#include <stdint.h>

/* Compares the clocks. Call it before each batch of conversions. */
void moments_renew(void);

/* On CLOCK_MONOTONIC, given a time that the moment is known not to precede. */
int64_t moments_monotonic(uint64_t timestamp, int64_t earliest_ns);

uint64_t moments_ticks(int64_t monotonic_ns);
