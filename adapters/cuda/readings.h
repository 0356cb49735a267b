/* Readings for the metric trigger, from NVML. */
#pragma once

/* Gives the trigger one reading, of the busiest GPU that the process uses. It makes CUDA calls, so
 * it must not run in a callback. One thread at a time. */
void readings_take(void);
