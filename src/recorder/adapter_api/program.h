/* MPI functions that are linked into the program and not exported. Only its file tells of them. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

/* Whether the program's symbol table has a function of this name. */
EXPORT bool takt_adapter_program_defines(const char *name);

/* Whether an MPI is linked statically. False while recording is off. */
EXPORT bool takt_adapter_program_has_mpi(void);
