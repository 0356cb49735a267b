/* What the recorder does as the library is loaded, and as the process exits or execs. */
#pragma once

#include "store/format.h"

/* Notes that the process ends now, with no destructor to come. */
void process_exit(void);

/* Notes that the process is about to exit or exec, or that this has failed. */
void process_set_state(enum process_state state);
