/* The adapters that this installation has, and how a program is made to load them. */
#pragma once

#include "base/job.h"
#include "base/settings.h"

/* The folder that holds libtakt. Fails the job if the library is not there. */
const char *adapters_library_folder(struct job *job);

/* The path of an adapter, such as "mpi", or NULL if it was not built. */
const char *adapters_path(struct job *job, const char *name);

/* Sets the variables that load libtakt, and the adapters that the settings want. */
void adapters_switch_on(struct job *job, const struct settings *settings);

/* The names of all the variables that it may set, ending in NULL. */
extern const char *const adapters_variables[];
