/* Programs that cannot be run, or that the library cannot be preloaded into. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

/* The command's file in the first of these folders that has it, or else the command itself. */
const char *preflight_find_program(struct arena *arena, const char *command, const char *folders);

/* The first file of this name in PATH, even if it cannot be executed, or NULL. */
const char *preflight_any_in_path(struct arena *arena, const char *command);

/* What an ordinary file names after "#!", or NULL. */
const char *preflight_script_interpreter(struct arena *arena, const char *path);

/* The errno that executing the command is bound to give, or 0. */
int preflight_exec_error(struct arena *arena, const char *command);

/* A sentence on why the command's own process cannot be profiled, or NULL if nothing is known
 * against it. `samples_outside` says that the watcher can sample a static program. */
const char *preflight_preload_problem(struct arena *arena, const char *command,
                                      bool samples_outside);
