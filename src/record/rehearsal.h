/* What timing adds to the length of a drawn call. It is more than a clock reading, by as much again
 * on some CPUs, and it changes with the load on the core. So a thread keeps timing empty calls. */
#pragma once

#include "record/thread.h"

/* Times one more, and moves the thread's `added` towards it. */
void rehearse(struct thread_budget *budget);
