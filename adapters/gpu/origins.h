/* Where the latest launches came from, by their correlation ids. All the nodes of a graph have one
 * id, so an origin stays until newer ones push it out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct origin {
    uint32_t node;
    uint32_t generation;
    uint64_t arrow;      /* 0 if recording was off. */
    int64_t launched_ns; /* On CLOCK_MONOTONIC. */
    uint32_t entry;      /* The last of its stack, or 0. */
    bool is_inferred;
};

void origins_put(uint32_t id, const struct origin *origin);
bool origins_get(uint32_t id, struct origin *origin);

/* Whether any has been pushed out. */
bool origins_forgotten(void);
