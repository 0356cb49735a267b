/* The folder that `takt run` records in. */
#pragma once

#include "base/arena.h"
#include "store/format.h"

/* Where `takt run` puts an HTML report. */
#define PAGE_FILE "takt.html"

/* Starts a profile at `path`, which this process then holds until it ends. Only `force` replaces an
 * earlier one. Returns 0, -EBUSY if another run is at work there, or -EEXIST or -ENOTEMPTY if
 * something else is in the way. */
int place_try(struct arena *arena, const char *path, bool force, const struct run_header *run,
              uint64_t daemon);

/* Ends the job with the reason for an error of place_try. */
_Noreturn void place_refuse(struct arena *arena, const char *path, int error);

/* Whether an error of place_try stops the run. A profile that may be another rank's never does. */
bool place_is_refusal(const char *path, int error, bool may_be_own);

/* "name.takt" for 1, "name.2.takt" for 2, and so on. */
const char *place_numbered(struct arena *arena, const char *wanted, int number);

/* Says that the run is not where it was wanted. */
void place_announce(struct arena *arena, const char *wanted, const char *path);

/* Starts a profile at `wanted`, or if that is NULL under a new name made from the program's. If
 * what is there may be another rank's, it takes a numbered name. Returns the path as the user would
 * type it. */
const char *place_create(struct arena *arena, const char *wanted, const char *program, bool force,
                         const struct run_header *run);

/* Deletes a profile's files, and no others. */
void place_clear(struct arena *arena, const char *folder);

/* The same for one that no ranks have met in. */
void place_clear_files(const char *folder);
