/* When PC sampling starts and stops.
 *
 * Samples carry no time, so a kernel belongs to the phase that was open at its launch. The first
 * launch after a phase's edge waits for the earlier kernels, then stops, drains and starts. That
 * keeps CUPTI's start and stop on the program's threads and between launches: made from a timer,
 * they can deadlock against one. */
#pragma once

#include "cuda/contexts.h"

/* These two bracket a launch in the calling thread's context. The first returns false if the launch
 * is not sampled because a wait was given up, or because it is a graph and kernels are serialised.
 */
bool sampler_launch_begins(struct context *context, bool is_kernel);
void sampler_launch_ends(struct context *context);

/* Stops and drains if the context's phase has closed. Unless it `waits`, only if the context is
 * idle. */
void sampler_settle(struct context *context, bool waits);

/* Takes in the samples so far. Unless `now`, only if the last time was a while ago. */
void sampler_drain(struct context *context, bool now);

/* The context is about to be destroyed. */
void sampler_forget(struct context *context);

/* Ends sampling for good. It does not wait for kernels, which might never end. */
void sampler_finish(void);
