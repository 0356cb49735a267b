/* The sampler's signal handler, and the program's own claim on its signal. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Installs the handler, once. Returns false, with a warning, if the program handles the signal. */
bool handler_install(void);

/* Whether the signal is, or may yet be, the sampler's. */
bool handler_wants_signal(void);

/* sigaction for the sampler's signal. A handler of the program's ends the sampling. Ignoring the
 * signal is only noted, since it changes nothing for the program. */
int handler_sigaction(const struct sigaction *action, struct sigaction *old);
