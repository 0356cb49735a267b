/* Records where working threads may run and do run, ever more rarely as they age. */
#pragma once

#include "watcher/process.h"

/* After a look at a thread that has run. */
void place_look(struct watched *process, struct watched_thread *thread);
