/* Names and lines for sampled addresses: from the profile's own symbols file, or else from the
 * very files that ran. An address in any other build keeps its module and offset. */
#pragma once

#include "profile/profile.h"

struct code_place {
    uint32_t function; /* In the profile's names. */
    uint32_t file;     /* In `files`, or NONE. */
    uint32_t line;
    bool inlined; /* The next place is that of its caller, at the same address. */
};

struct symbols {
    struct profile *profile;
    struct texts files;
    ARRAY(struct code_place) places;
    struct map by_key;
    uint64_t last_key;
    struct map by_build; /* Into `opened`. */
    ARRAY(struct debuginfo *) opened;
    ARRAY(char) found; /* What the files gave, as records for the symbols file. */
};

/* Reads the profile's symbols file, if it has one. */
struct symbols *symbols_open(struct profile *profile);

/* The index of the innermost place at an address. */
uint32_t symbols_find(struct symbols *symbols, const struct image_module *module, uint64_t address);

/* Writes what has been found to a new symbols file, so that it outlives the binaries. */
void symbols_save(const struct symbols *symbols);
