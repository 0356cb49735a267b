/* The watcher: it runs beside the program, and looks at its threads through /proc. It charges the
 * time of blocked threads to their stacks, and samples those that use the CPU without giving
 * samples. It never fails; what it misses, the report says. */
#pragma once

#include "watcher/run.h"

#include <sys/types.h>

/* Watches `root` and its descendants, whose profile is in `folder`. Returns NULL if it cannot. */
struct watcher *watcher_start(const char *folder, const struct settings *settings, pid_t root,
                              bool has_events);

/* The same for processes that are running already, and have no recorder. The caller must block
 * WATCHER_SIGNAL, and call watcher_drain when it comes. */
struct watcher *watcher_attach(const char *folder, const struct settings *settings, pid_t root,
                               bool has_events);

void watcher_drain(struct watcher *watcher);

/* Looks at the processes if that is due, and returns the nanoseconds until it is due next. */
int64_t watcher_step(struct watcher *watcher);

/* Stores the last figures, and frees it. */
void watcher_stop(struct watcher *watcher);
