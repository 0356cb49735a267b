/* The memory that a vendor's tracer writes its records to.
 *
 * A record gets its place at the launch, and the tracer keeps a buffer until all the work in it has
 * finished. So one queued kernel hides the finished ones beside it, and each gets a buffer of its
 * own unless launches come very fast. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns NULL if there is no memory. */
uint8_t *buffers_lend(size_t *size, size_t *most_records);
void buffers_take_back(uint8_t *bytes);

/* When the oldest buffer that is still out was lent, on CLOCK_MONOTONIC, or INT64_MAX. */
int64_t buffers_oldest_ns(void);
