/* The command line as a profile stores it, with its secrets masked. */
#pragma once

#include "base/arena.h"

/* Joins the words into `line`, which is cut to `size` only after the masking. */
void secrets_mask_command(struct arena *arena, char *const *command, char *line, size_t size);
