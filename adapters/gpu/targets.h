/* The kernels whose launches get phases of their own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct target;

/* NULL unless the kernel with this symbol is one. */
struct target *targets_find(const char *symbol);

/* Returns the ticket of the target's phase, or 0 if another phase is open. */
uint64_t targets_open(const struct target *target);

/* Closes the phase, and counts the launch if it `ran` and nothing took over from it. */
void targets_close(const struct target *target, uint64_t ticket, bool ran);

/* Whether the phase is one target's and the function is another kernel, which ran beside it. */
bool targets_exclude(uint32_t phase, const char *function);
