/* Charges the time for which a thread is blocked to the stacks that it is found in. */
#pragma once

#include "watcher/process.h"

/* Reads the thread's clocks, and its stack if it has blocked anew. Returns whether it has run since
 * the last look. It sets `ended` if the thread has gone. */
bool blocked_look(struct watched *process, struct watched_thread *thread);

/* Whether it has hardly run, or only waits for its children. */
bool blocked_is_helper(const struct watched *process, const struct watched_thread *thread);

/* Whether it has been in one wait for so long, or is one of so many, that it gets few looks. */
bool blocked_is_dormant(const struct watched *process, const struct watched_thread *thread,
                        int64_t now_ns);

/* Stores the rest of a thread's time. It ended at some moment since the last look. */
void blocked_end(struct watched *process, struct watched_thread *thread, int64_t now_ns);
