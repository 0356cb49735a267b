/* Which of the processes that did not exit were ended by the program itself, as a pool's workers
 * are, and which were killed with no file to show for it. */
#pragma once

#include "reader/profile/profile.h"

struct victim {
    const struct source *source; /* NULL if it has no file. */
    uint64_t boot;
    int32_t pid;
    int32_t group;
    int64_t began_ns; /* On the monotonic clock, as is the next. */
    int64_t last_ns;  /* The latest moment at which it is known to have been alive. */
    bool stale;       /* Its data is a copy from before its end. */
    uint64_t open_calls;
    struct cpu_time known; /* The time that its own file tells of. */

    /* What endings_settle finds. */
    bool intended;
    struct cpu_time used; /* When it was told to end, or 0. */
};

struct endings {
    ARRAY(struct victim) victims;
    ARRAY(struct signal_note) notes;
};

/* Takes in the signals that a process has sent, and those that its children died of. */
void endings_add_signals(struct arena *arena, struct endings *endings, const struct loaded *loaded);

/* Judges the victims, and adds those that have no file. */
void endings_settle(struct arena *arena, struct endings *endings);
