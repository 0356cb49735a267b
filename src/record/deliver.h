/* Brings a process's data to its place in the profile: copies of a staged file, and the pack. */
#pragma once

#include <stdbool.h>

/* Copies staged data to the profile. After the `last` copy, the node's file is gone. */
void deliver_copy(bool last);

/* The last copy, for a process that a signal is about to end. A thread that comes to exit meanwhile
 * waits for ever, so that it cannot change the exit status. Signals must be blocked. */
void deliver_before_death(void);

/* Whether deliver_at_exit may have anything to do. */
bool deliver_is_due(void);

/* The last copy, and in a job that has no `takt run` to do it, the packing. */
void deliver_at_exit(void);
