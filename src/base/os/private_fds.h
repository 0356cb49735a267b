/* Opens files inside a program without touching its descriptors.
 *
 * Another thread can close or replace any descriptor at any moment, and can count on getting the
 * lowest free number. So takt opens files in a short-lived thread with a table of its own. */
#pragma once

#include <stdint.h>

/* Runs `work` where the program can neither see nor lose its descriptors, and returns its result,
 * or -errno if that cannot be arranged. `work` must close what it opens, and cannot use the
 * standard streams. It has the caller's stack, thread-local variables and locks, and no signal or
 * cancellation reaches it. errno is restored. Safe in a signal handler, and may be nested. */
int with_private_fds(int (*work)(void *data), void *data);

/* The CPU time of those threads since the last call. */
int64_t private_fds_take_time(void);
