/* The first pass over a profile: its extent, its counters' names, and what went wrong. */
#pragma once

#include "reader/profile/profile.h"

void profile_summarise(struct profile *profile);

/* The key of an incident in JSON. */
const char *incident_key(enum incident kind);
