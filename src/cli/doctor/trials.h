/* Runs takt's small trial program under `takt run`, in a folder that is deleted afterwards. */
#pragma once

#include "reader/profile/profile.h"

struct trials;

struct trial {
    int status;              /* Its exit status, or minus the signal that ended it. */
    const char *said;        /* On its standard output. */
    struct profile *profile; /* NULL if none was made. */
};

struct trials *trials_open(struct arena *arena);

/* `flag` is one for `takt run`, and `library` may be NULL. */
struct trial trial_run(struct trials *trials, const char *flag, const char *what,
                       const char *library);
