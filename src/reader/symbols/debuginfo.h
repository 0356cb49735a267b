/* What one ELF file says of its addresses, in its symbols and its DWARF. */
#pragma once

#include "base/arena.h"
#include "base/elf/elf.h"
#include "reader/symbols/source_frame.h"

struct debuginfo;

/* Returns NULL unless the file at `path` is of this very build. */
struct debuginfo *debuginfo_open(struct arena *arena, const char *path, const struct build *build);

/* Fills in the functions at an address, innermost first, and returns how many, at least 1. The
 * last is the one that is not inlined, and `start` gets its first address if that is known. */
size_t debuginfo_frames(struct debuginfo *info, uint64_t address,
                        struct source_frame frames[MOST_INLINED], uint64_t *start);
