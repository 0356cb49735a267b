/* Brings a process's data to its place in the profile: copies of a staged file, and the pack. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Copies staged data to the profile. After the `last` copy, the node's file is gone. */
void write_back(bool last);

/* An exec may fail, so the node's file stays after this copy, until the next program deletes it. */
void write_back_before_exec(void);
void write_back_after_exec(void);

/* Fetches the node's file of a child that was killed. */
void write_back_for_child(pid_t child);

/* The last copy, for a process that a signal is about to end. A thread that comes to exit meanwhile
 * waits for ever, so that it cannot change the exit status. Signals must be blocked. */
void write_back_before_death(void);

/* Whether write_back_at_exit may have anything to do. */
bool write_back_is_due(void);

/* The last copy, and in a job that has no `takt run` to do it, the packing. */
void write_back_at_exit(void);
