/* A traced thread's samples as nested calls, on a track beside the thread's own. */
#pragma once

#include "reader/timeline/clocks.h"
#include "reader/timeline/lane.h"
#include "reader/topics/account/frames.h"

struct sampled_walk {
    struct frame_cache frames; /* Zero at first. */
    struct profile *profile;
    const struct loaded *loaded;
    const struct clock_line *clock;
    struct lane model;
    void (*start_track)(void *data, struct lane *lane);
    void *data;
};

void sampled_walk_process(struct sampled_walk *walk);
