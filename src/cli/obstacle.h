/* Programs that the library cannot be preloaded into. */
#pragma once

#include "base/job.h"

/* Why the command's own process cannot be profiled, or NULL if nothing is known against it. */
const char *obstacle_of(struct job *job, const char *command);
