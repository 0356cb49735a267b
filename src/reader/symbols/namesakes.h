/* Looks up a whole profile, and tells apart the functions that have one name in one process. */
#pragma once

#include "reader/symbols/symbols.h"

/* Finds each address that is not known yet. A namesake gets its file, as in "step (grid.c)". */
struct symbols *symbols_find_all(struct symbols *symbols);

/* The profile's stored symbols, or else all that can be found. */
struct symbols *symbols_open(struct profile *profile);
