/* Why a command could not be run, in terms of what was typed. */
#pragma once

#include "base/arena.h"

/* The cause, and if possible the cure, of the errno that executing `command` has given. */
const char *explain_exec_error(struct arena *arena, const char *command, int error);
