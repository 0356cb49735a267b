/* Gives each thread a worker, and each worker an id. */
#pragma once

#include "recorder/task/state/state.h"

/* Gives a worker the lowest id that is free, and its thread's name. */
void worker_number(struct worker *worker);
