/* Runs the profiled command as if takt were not there. */
#pragma once

#include "base/arena.h"
#include "watcher/watcher.h"

#include <sys/types.h>

/* Returns whether perf_event may be used here, and tells the command's processes if a seccomp
 * filter makes that doubtful. Call it before launch_start. */
bool launch_try_events(const struct settings *settings);

/* Starts the command. Returns its process id, or -errno if it could not be executed. */
pid_t launch_start(struct arena *arena, char **command);

/* Passes signals on until the command ends, and returns its wait status. Meanwhile it runs the
 * watcher, if there is one, and then stops it. */
int launch_wait(pid_t child, struct watcher *watcher);

/* Returns the command's exit status, or dies of the signal that it died of. */
int launch_end_alike(int wait_status);
