/* Temporary files that have no name, and so go however the command ends. */
#pragma once

#include "reader/output/output.h"
#include "store/mapped.h"

struct output *scratch_open(struct arena *arena);

/* Ends the writing, and opens what was written. */
struct opened *scratch_read(struct arena *arena, struct output *scratch);
