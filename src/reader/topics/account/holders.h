/* What each stack of a process has allocated. */
#pragma once

#include "reader/profile/profile.h"
#include "reader/topics/account/frames.h"

struct held {
    int64_t peak_bytes;
    int64_t live_bytes;
    int64_t allocated_bytes;
    int64_t blocks;
};

/* One for each frame of the image, or NULL if it has none. */
struct held *holders_read(struct arena *arena, const struct image *image);

void held_add(struct held *sum, const struct held *more, double share);

/* Makes a stack end at the function that has asked for the memory. */
void holders_trim(struct stack *stack, const struct texts *names);
