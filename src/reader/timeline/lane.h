/* One thread's open calls during a walk, and the selection of its events. */
#pragma once

#include "reader/timeline/timeline.h"

struct open_call {
    uint32_t node; /* Its index in the image. */
    uint32_t name;
    int64_t begin_ns;
    bool cut; /* It began earlier, among events that were not kept. */
};

struct lane {
    struct arena *arena;
    const struct selection *selection;
    const struct visitor *visitor;
    struct track track;
    bool selected;
    bool announced;
    int64_t time_ns; /* Of its latest event. */
    ARRAY(struct open_call) calls;
    size_t shown; /* How many of the open calls the visitor has seen begin. */
};

/* Notes the thread's name, which may have changed, and has at most `size` bytes. */
void lane_name(struct lane *lane, const char *name, size_t size);

/* These happen at the lane's time. */
void lane_begin(struct lane *lane, uint32_t node, uint32_t name, bool cut);
void lane_end(struct lane *lane, bool cut);
void lane_instant(struct lane *lane, struct event event);

/* Ends every open call as cut. */
void lane_break(struct lane *lane);

/* The same, and ends the track, so that the lane can take another thread. */
void lane_finish(struct lane *lane);
