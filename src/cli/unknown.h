/* What to tell a user whose first word is no command of takt's. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

/* `nearest` has the word, and has been offered each command's name. */
_Noreturn void refuse_unknown_command(struct arena *arena, const struct nearest *nearest);
