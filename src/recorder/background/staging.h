/* When staged data is copied to the profile before the end: at intervals, and on SIGTERM.
 *
 * takt's handler stands in only for SIGTERM's default action, and the program is shown the default.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Whether the program's requests about SIGTERM must go through the call below. */
bool staging_handles_sigterm(void);
int staging_sigaction(const struct sigaction *action, struct sigaction *old);

/* A handler that the kernel gave back, as the program is to see it. */
sighandler_t staging_hide_handler(sighandler_t handler);
