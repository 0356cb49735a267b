/* Gets samples from the threads that use the CPU without giving any. */
#pragma once

#include "watcher/process.h"

/* Whether the sampler has a timer in the process, which a launcher has not. */
bool unsampled_find_timers(struct watched *process);

/* Starts, goes on with or ends the sampling of a thread, whose clocks have just been read. */
void unsampled_check(struct watched *process, struct watched_thread *thread);

/* Stores its last samples. */
void unsampled_end(struct watched *process, struct watched_thread *thread);

/* Stores the samples that have come from outside. */
void unsampled_drain(struct watched *process, struct watched_thread *thread);
