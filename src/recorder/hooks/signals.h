/* The wrappers for signal handlers and signal stacks. A sanitizer calls these as it starts, before
 * it can run any code that it has touched. */
#pragma once

/* Finds the real functions ahead of time, as a signal handler may not call the loader. */
void signal_wrappers_set_up(void);
