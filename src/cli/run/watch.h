/* The watcher of a rank that `takt run` cannot see, as a command of its own. */
#pragma once

#include "base/arena.h"

/* Tells the command's processes that this one watches its descendants. */
void watch_announce(struct arena *arena);

/* Watches a process until it ends. Returns an exit status. */
int watch_rank(const char *pid, const char *folder);
