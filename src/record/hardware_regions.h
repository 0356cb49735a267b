/* The events that TAKT_EVENTS lists, as counters of the regions. They shut the short path. */
#pragma once

#include "record/thread.h"

/* Adds what the thread has counted since the last call to the node under its cursor, unless that is
 * its root. Call it before the cursor moves. `next` is the node that is being begun, or NULL. */
void hardware_charge(struct thread *thread, struct node *next);
