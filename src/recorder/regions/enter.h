/* The long way into a thread's state, for all that does not pass a gate. */
#pragma once

#include "recorder/process/thread.h"

/* Sets the thread up, or brings it up to date. Returns NULL if the call is to be
 * ignored. `counted` says whether ignoring it for being re-entrant is an incident. */
struct thread *thread_enter(bool counted);
void thread_leave(struct thread *thread);

/* The same way in even while recording is off: for what began while it was on. */
struct thread *thread_enter_while_off(void);
