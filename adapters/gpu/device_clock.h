/* A GPU's timestamps on takt's clocks. They are nanoseconds on a clock that can be stepped, such as
 * the wall clock. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Gives the present timestamp, or returns false. */
typedef bool device_clock_reader(uint64_t *timestamp);

void device_clock_set_up(device_clock_reader *reader);

/* Compares the clocks. Call it before each batch of conversions. */
void device_clock_renew(void);

/* On CLOCK_MONOTONIC, given a time that the moment is known not to precede. */
int64_t device_clock_monotonic(uint64_t timestamp, int64_t earliest_ns);

uint64_t device_clock_ticks(int64_t monotonic_ns);
