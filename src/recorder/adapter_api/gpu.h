/* What a GPU's adapter needs of the phase controller and its triggers. */
#pragma once

#include "recorder/adapter_api/adapter.h"

/* The ticket of the open phase, or 0. Unless `name` is NULL it gets the id of the phase's name, or
 * 0, and the call takes a lock. */
EXPORT uint64_t takt_adapter_phase(uint32_t *name);

/* Opens a phase as a trigger does. Returns its ticket, or 0. */
EXPORT uint64_t takt_adapter_phase_open(const char *name);
EXPORT void takt_adapter_phase_close(uint64_t ticket);

/* How many lists of target kernels have been given, and whether one of them matches a name. */
EXPORT uint32_t takt_adapter_kernel_lists(void);
EXPORT bool takt_adapter_kernel_wanted(const char *name);

/* Whether the metric trigger is on, and the program has given it no reading of its own. */
EXPORT bool takt_adapter_readings_wanted(void);
EXPORT void takt_adapter_reading(double utilisation, double bandwidth);

/* Stores the calling thread's stack, and returns the id of its last entry, or 0. */
EXPORT uint32_t takt_adapter_stack(void);

/* Sets what gpu_catch_up calls. */
EXPORT void takt_adapter_before_reports(void (*catch_up)(void));

/* Brings in what the GPU has finished, before a report from inside the program. */
void gpu_catch_up(void);

/* What the adapter exports for takt_gpu_attach. Returns NULL, or why it cannot work. */
#define GPU_ATTACH "takt_cuda_attach"
typedef const char *gpu_attach_call(void);
