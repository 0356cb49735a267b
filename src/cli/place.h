/* The folder that `takt run` records in. */
#pragma once

#include "base/job.h"
#include "store/format.h"

/* Where `takt run` puts an HTML report. */
#define PAGE_FILE "takt.html"

/* Starts a profile at `wanted`, or if that is NULL under a new name made from the program's.
 * Returns its path as the user would type it. Only `force` replaces an earlier profile. */
const char *place_create(struct job *job, const char *wanted, const char *program, bool force,
                         const struct run_header *run);

/* Deletes a profile's files, and no others. */
void place_clear(struct job *job, const char *folder);
