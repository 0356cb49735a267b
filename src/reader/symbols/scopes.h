/* What a file's DWARF says of an address: its line, and the functions that are inlined there. */
#pragma once

#include "base/elf/elf.h"
#include "reader/symbols/code_index.h"
#include "reader/symbols/source_frame.h"

struct Dwarf;

struct scopes *scopes_open(struct arena *arena, struct Dwarf *dwarf, const struct elf *elf);

/* Fills in the functions, innermost first, and returns how many, or 0 if nothing is known. The last
 * is the one that is not inlined. */
size_t scopes_frames(struct scopes *scopes, uint64_t address,
                     struct source_frame frames[MOST_INLINED]);
