/* The empty files in a profile through which the ranks of a job agree. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

#define RENDEZVOUS_FOLDER "takt.job"

/* In RENDEZVOUS_FOLDER, CAME has a file for each rank that has started, and BUSY for each that has
 * not ended. The other three are single files. */
#define CAME "came"
#define BUSY "busy"
#define REPORTER "reporter"
#define REPORTED "reported"
#define FINISHER "finisher"

/* How many files a folder has. Under `clear`, they and it are deleted. */
uint32_t count_files(const char *path, bool clear);

/* Deletes what the ranks have left in a profile. */
void rendezvous_clear(struct arena *arena, const char *folder);
