/* Points another tool's calls of MPI at the wrappers. */
#pragma once

#include "mpi/wrap.h"

/* Complains unless the calls of `name` in the object at this address were redirected. */
void redirect_check(bool redirected, const char *name, const void *object);

/* Whether the object at `tool` imports PMPI_Send, given "MPI_Send". */
bool tool_imports_pmpi(const void *tool, const char *name);

/* `tool` is another's function of this C name, such as "MPI_Send". Records what it passes on. */
void redirect_tool(const struct mpi_wrappers *wrappers, const void *start, const void *tool,
                   const char *name);
