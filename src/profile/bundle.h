/* A bundle: a whole profile as one tar archive, which `takt pack` writes and compresses. */
#pragma once

#include "profile/profile.h"
#include "store/mapped.h"

/* Returns an unnamed file with the plain bytes. Only the command has zstd, and sets this. */
extern struct opened *(*bundle_decoder)(struct job *job, struct opened *file);

/* Sets `profile->bundle` if the profile is a file, and fails the job if that is no bundle. */
void bundle_open(struct profile *profile);

/* One of the files that are about the whole run, in a folder or a bundle. NULL if it is missing. */
struct span *bundle_map(struct profile *profile, const char *name);
