/* Heartbeats: moments, at random, at which the threads are made to look at the clock.
 *
 * An untimed call that runs long would otherwise go unseen. A heartbeat only shuts a gate. The
 * thread answers on its next call, and as it has made none in between, all its open calls span the
 * heartbeat.
 */
#pragma once

#include "recorder/process/thread.h"

/* On the background thread: tells the threads of a heartbeat, and returns the time until the next.
 */
int64_t heartbeat_send(void);

/* Marks the open calls of a thread whose `budget.heartbeat` is not 0. */
void heartbeat_answer(struct thread *thread);
