/* The adapter's life in one process, from its loading to the exit. */
#pragma once

#include "library.h"

/* The driver calls this as it starts, if CUDA_INJECTION64_PATH names the adapter. */
EXPORT int InitializeInjection(void);

EXPORT gpu_attach_call takt_cuda_attach;

/* False in a forked child, which must make no CUPTI call. */
bool session_is_on(void);

/* The program is giving the GPU work, so the driver has finished starting. */
void session_note_work(CUcontext handle);
