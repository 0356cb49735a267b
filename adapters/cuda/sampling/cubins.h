/* The GPU code that the program has loaded, kept for its source lines. */
#pragma once

#include "cuda/library.h"

/* Has CUPTI name each cubin by a hash of all its bytes. Its own hash reads only a few. */
void cubins_set_up(void);

/* Copies a cubin if it has lines. Needs no lock. */
void cubins_keep(const char *bytes, size_t size);

struct source_line {
    uint32_t file; /* The id of a name, or 0 if the line is unknown. */
    uint32_t line;
};

/* The caller has the control lock. */
struct source_line cubins_line(uint64_t hash, const char *function, uint64_t offset);
