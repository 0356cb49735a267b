/* A process that is already running, and is to be watched from outside. */
#pragma once

#include "base/arena.h"
#include "watcher/watcher.h"

#include "store/format.h"

struct target_process {
    struct identity identity;
    struct run_header run; /* For its profile. */
    bool has_events;
};

/* Fails with the reason and the cure if it cannot be watched, and says what will be missing if it
 * can be only in part. With `needs_memory`, that is a failure too. */
struct target_process target_open(struct arena *arena, const char *pid,
                                  const struct settings *settings, bool needs_memory);

/* Watches until the process ends, a signal asks takt to stop, or the time is over unless that is 0.
 * The caller stops the watcher. */
struct watcher *target_watch(struct arena *arena, const struct target_process *target,
                             const char *folder, const struct settings *settings,
                             int64_t duration_ns);
