/* CUPTI's records of kernels, copies and memsets. The caller has the control lock. */
#pragma once

#include "cuda/library.h"
#include "gpu/tasks.h"

/* On failure nothing is left enabled. */
CUptiResult activity_enable(void);
void activity_disable(void);

/* Those of unified memory. Call it as the driver finishes starting. */
void activity_enable_migrations(void);

/* Only so does CUPTI time graphs that the device launches, but it then leaves out their nodes. */
void activity_enable_whole_graphs(void);

/* Takes in the buffers whose work has all finished, or under `forced` every buffer. */
void activity_flush(bool forced);

/* These two are called without the lock. */
void activity_flush_finished(void);
enum flush_state activity_flush_state(void);
