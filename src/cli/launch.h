/* Runs the profiled command as if takt were not there. */
#pragma once

#include "base/job.h"

#include <sys/types.h>

/* The first perf event on a machine makes the kernel patch its own code, which takes milliseconds.
 * Holding one open keeps that wait out of the command's regions. */
void launch_warm_up(void);

/* Starts the command. Returns its process id, or -errno if it could not be executed. */
pid_t launch_start(struct job *job, char **command);

/* Passes signals on until the command ends, and returns its wait status. */
int launch_wait(pid_t child);

/* Returns the command's exit status, or dies of the signal that it died of. */
int launch_end_alike(int wait_status);
