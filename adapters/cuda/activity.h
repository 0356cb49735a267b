/* CUPTI's records of kernels, copies and memsets. The caller has the control lock. */
#pragma once

#include "cuda/library.h"
#include "gpu/tasks.h"

/* On failure nothing is left enabled. */
CUptiResult activity_enable(void);
void activity_disable(void);

/* Takes in the buffers whose work has all finished, or under `forced` every buffer. */
void activity_flush(bool forced);

/* These two are called without the lock. */
void activity_flush_finished(void);
enum flush_state activity_flush_state(void);
