/* Tells a signal that was sent to takt alone from one that was sent to its whole process group.
 * The kernel does not say which it was, so an idle child in that group is asked whether it has it
 * too. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Call it with the signals blocked. It returns when that child is ready. If there is none, every
 * signal counts as takt's alone. */
void signal_probe_start(void);

bool signal_probe_has_too(const siginfo_t *info);

void signal_probe_stop(void);
