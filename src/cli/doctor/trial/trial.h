/* takt-trial WHAT [LIBRARY]: a little work of each kind, for `takt doctor` to record. */
#pragma once

#define TRIAL_FILE "takt-trial"

enum {
    TRIAL_BURN_MS = 200,
    TRIAL_NO_RUNTIME = 77, /* The exit status if this machine lacks the library. */
    TRIAL_FAILED = 78,     /* And if it would not start. */
};
