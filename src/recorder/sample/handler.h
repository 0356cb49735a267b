/* The sampler's signal handler, which shares its signal with glibc's cancellation. */
#pragma once

#include <stdbool.h>

/* Installs the handler, unless it is in place. Returns false if the signal cannot be had. */
bool handler_install(bool may_be_replaced);

/* Whether glibc has installed its handler. It does that once, at some call of pthread_cancel. */
bool handler_has_partner(void);

/* Takes the calling thread's pending samples away. */
void handler_discard_pending(void);
