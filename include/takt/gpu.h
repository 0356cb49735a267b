/* CUDA's kernels, copies and samples, for a program that is linked to takt. */
#ifndef TAKT_GPU_H
#define TAKT_GPU_H

#include <takt/common.h>

TAKT_OPEN_

/** Loads the CUDA adapter, as `takt run` would. Call it before the first CUDA call: kernels that
 * are loaded earlier have no source lines. Further calls give the first one's result.
 *
 * Returns 0, -ENOENT if takt was built without the adapter, or -ENODEV if CUPTI cannot be used. */
TAKT_API_ int takt_gpu_attach(void) TAKT_OFF_(0);

/** Gives each launch of the GPU kernels that match a phase, called "Kernel: NAME". Such a launch
 * waits for the GPU before and after. `patterns` are separated by commas, and * and ? are wild.
 * Returns 0 or -errno. */
TAKT_API_ int takt_sample_kernel(const char *patterns) TAKT_OFF_(0);

TAKT_CLOSE_

#endif
