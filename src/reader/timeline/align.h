/* Corrects the clocks of several machines, so that no message arrives before it was sent. */
#pragma once

#include "reader/timeline/clocks.h"

/* A message between two hosts, with each time on its own host's clock. */
struct crossing {
    uint32_t from;
    uint32_t to;
    double sent_ns;
    double arrived_ns;
};

/* Gives each host an offset and a drift, about as small as the messages allow. Uses them up. */
void align_clocks(struct arena *arena, struct clocks *clocks, struct crossing *crossings,
                  size_t count);
