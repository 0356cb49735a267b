/* The adapters that this installation has, and how a program is made to load them. */
#pragma once

#include "base/arena.h"
#include "base/settings.h"

/* The folder that holds libtakt. Fails the arena if the library is not there. */
const char *adapters_library_folder(struct arena *arena);

/* The path of an adapter, such as "mpi", or NULL if it was not built. */
const char *adapters_path(struct arena *arena, const char *name);

/* Sets the variables that load libtakt, and the adapters that the settings want. */
void adapters_switch_on(struct arena *arena, const struct settings *settings);

/* The names of all the variables that it may set, ending in NULL. */
extern const char *const adapters_variables[];
