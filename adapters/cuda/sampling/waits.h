/* Waiting for a context's work, though never for ever: a kernel may itself be waiting for the host,
 * or for a launch that is still to come. */
#pragma once

#include "cuda/contexts.h"

enum wait_result {
    WAIT_DONE,
    WAIT_PUT_OFF, /* A stream is being captured, or the context has gone. */
    WAIT_GIVEN_UP,
};

/* Waits for --gpu-wait at most, and each wait that is given up halves the later ones. While the
 * work that one was given up for goes on, the next are given up at once. */
enum wait_result waits_for(struct context *context);

/* Waits only for about as long as it takes to see that a context is idle. */
enum wait_result waits_briefly_for(struct context *context);
