/* What timing adds to the length of a drawn call. It is more than a clock reading, by as much again
 * on some CPUs, and it changes with the load on the core. So a thread keeps timing empty calls. */
#pragma once

#include "recorder/process/thread.h"

/* Times one more, and moves the thread's `added` towards it. */
void calibrate(struct thread_budget *budget);
