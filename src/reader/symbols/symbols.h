/* Names and lines for sampled addresses: from the profile's own symbols file, or else from the
 * very files that ran. An address in any other build keeps its module and offset. */
#pragma once

#include "reader/profile/profile.h"

#define LIBC_FILES "libc.so*,libc-*.so,libpthread*,libdl*,librt*,ld-linux*,ld-2.*,[vdso]"
#define GENERATED_CODE "(generated code)"
#define PYTHON_INTERPRETER "(Python interpreter)"

struct code_place {
    uint32_t function; /* In the profile's names. */
    uint32_t file;     /* In `files`, or NONE. */
    uint32_t line;
    bool inlined; /* The next place is that of its caller, at the same address. */
    bool is_worth_storing;
    uint32_t defined_in; /* In `files`, or NONE if its name is enough. */
    uint32_t defined_at;
    uint64_t key;
};

struct symbols {
    struct profile *profile;
    struct texts files;
    ARRAY(struct code_place) places;
    struct map by_key;
    struct map by_build; /* Into `opened`. */
    ARRAY(void *) opened;
};

/* Whether a file is one of takt's libraries. */
bool module_is_takts(const char *path);

/* Whether a function only runs Python's own frames, and so is folded away. */
bool function_is_interpreters(const struct image_module *module, const char *name);

/* Reads the profile's symbols file, if it has one. */
struct symbols *symbols_read(struct profile *profile);

/* The index of the innermost place at an address of one of an image's modules. */
uint32_t symbols_find(struct symbols *symbols, const struct image *image, uint32_t module,
                      uint64_t address);

/* Makes a symbols file's bytes of what has been found, so that it outlives the binaries. */
struct span symbols_file(const struct symbols *symbols);

/* Writes those to a new file in the profile. */
void symbols_save(const struct symbols *symbols);
