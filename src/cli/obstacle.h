/* Programs that cannot be run, or that the library cannot be preloaded into. */
#pragma once

#include "base/job.h"

/* The command's file in the first of these folders that has it, or else the command itself. */
const char *obstacle_find_program(struct job *job, const char *command, const char *folders);

/* The errno that executing the command is bound to give, or 0. */
int obstacle_to_running(struct job *job, const char *command);

/* Why the command's own process cannot be profiled, or NULL if nothing is known against it. */
const char *obstacle_of(struct job *job, const char *command);
