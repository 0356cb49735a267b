/* A bundle: a whole profile as one tar archive, which `takt pack` writes and compresses. */
#pragma once

#include "reader/profile/profile.h"
#include "store/mapped.h"

/* Sets `profile->bundle` if the profile is a file, and fails the arena if that is no bundle. */
void bundle_open(struct profile *profile, bundle_decoder *decode);

/* One of the files that are about the whole run, in a folder or a bundle. NULL if it is missing. */
struct span *bundle_map(struct profile *profile, const char *name);
