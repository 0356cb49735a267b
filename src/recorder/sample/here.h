/* The calling thread's stack, stored outside any sample. Each needs the whole run to be sampled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool here_has_stacks(void);

/* Notes the stack that first opens a region. Its samples cannot show which function that was. */
void here_store_origin(uint32_t node);

/* Returns the id of the stack's last entry, under the thread's open region, or 0. */
uint32_t here_store_stack(void);
