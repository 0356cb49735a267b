/* Ranges of addresses, which may overlap, sorted for a search. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

struct code_span {
    uint64_t start;
    uint64_t end;
    size_t item;    /* The caller's. Of those with one start, the lowest is found first. */
    uint64_t reach; /* The highest end up to here. */
};

typedef ARRAY(struct code_span) code_index;

void code_index_add(struct arena *arena, code_index *index, uint64_t start, uint64_t end,
                    size_t item);
void code_index_sort(code_index *index);

/* The last range to start at or before an address, or NULL. */
const struct code_span *code_index_before(const code_index *index, uint64_t address);

/* Goes through those that hold an address, from the latest start. `after` is NULL at first. */
const struct code_span *code_index_next(const code_index *index, uint64_t address,
                                        const struct code_span *after);
