/* CUDA calls on a thread that is in no callback. Inside one CUPTI allows only the synchronising
 * calls, and those cannot be given up. The thread ends when it has been idle for a second. */
#pragma once

#include "cuda/library.h"

/* Returns what `job` does, or CUDA_ERROR_TIMEOUT if the driver holds it up for seconds. It may then
 * still run, so `data` must last for good. */
CUresult helper_thread_run(CUresult (*job)(void *data), void *data);
