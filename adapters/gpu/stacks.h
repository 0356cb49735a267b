/* The stack of each launch. A walk takes about as long as a launch, so while launches come very
 * fast, most take the stack of the latest one that looks the same. */
#pragma once

#include "origins.h"

/* Fills in the origin's stack. `kind` tells the calls and their kernels apart. */
void stacks_find(struct origin *origin, uint64_t kind);
