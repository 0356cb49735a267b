/* The names of a JIT's code, from the files in which it lists that for perf. */
#pragma once

#include "base/map.h"
#include "base/os/identity.h"
#include "reader/symbols/code_index.h"
#include "reader/symbols/source_frame.h"

/* All zero is an empty one. */
struct generated {
    code_index by_address; /* Each item is one of the names. */
    struct texts names;
};

/* Reads a process's map, and its jitdump file unless that path is empty. It must have run here. */
struct generated *generated_open(struct arena *arena, const struct identity *process,
                                 const char *jitdump);

/* These add what they can make sense of. Sort `by_address` afterwards. */
void generated_add_map(struct arena *arena, struct generated *generated, const char *bytes,
                       size_t size);
void generated_add_jitdump(struct arena *arena, struct generated *generated, const char *bytes,
                           size_t size);

/* If several functions have had the address, it is "A or B". */
struct source_frame generated_frame(struct arena *arena, const struct generated *generated,
                                    uint64_t address);
