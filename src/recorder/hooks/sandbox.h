/* The wrappers of prctl and syscall, through which programs install seccomp filters, and reach the
 * sampler's signal and its stack without libc's own functions. */
#pragma once

/* Finds the real functions ahead of time, as a signal handler may not call the loader. */
void sandbox_wrappers_set_up(void);
