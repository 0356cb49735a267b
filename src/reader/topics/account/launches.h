/* GPU work in the tree, under the stacks that launched it. */
#pragma once

#include "reader/topics/account/account.h"
#include "reader/topics/account/frames.h"

/* The work of one name from one stack. */
struct launch {
    uint32_t frame; /* The stack's last, or NONE. */
    uint32_t node;  /* Or NONE. */
    uint32_t name;
    int64_t calls;
    struct launched launched;
};

typedef ARRAY(struct launch) launch_list;

launch_list launches_read(struct profile *profile, struct loaded *loaded);

/* Makes a stack end at the function that has called CUDA. */
void launches_trim(struct stack *stack);

/* Adds a share of the work to the tree, under a row. */
void launches_place(struct table *tree, uint32_t row, const struct launch *launch, double share);
