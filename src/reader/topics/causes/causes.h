/* The ranks and threads that others waited for, and the code that they were running. */
#pragma once

#include "reader/topics/sites/sites.h"

struct culprit {
    uint32_t rank;
    double caused_ns;
    double late_ns; /* How long one other rank has waited for it, at most. */
    uint32_t site;  /* The row of the site that waited for it most, or 0. */
};

typedef ARRAY(struct culprit) culprit_list;

struct causes {
    struct table *table;
    bool explains_ranks; /* A finding says so. */
    bool explains_threads;
};

extern const struct topic causes_topic;

/* Every rank that was waited for, by rank. It also fills in whom each site waits for. */
culprit_list culprits_find(struct arena *arena, struct sites *sites);
