/* What one ELF file says of its addresses, through elfutils' libdw, which is loaded on demand. */
#pragma once

#include "base/elf.h"
#include "base/job.h"

struct debuginfo;

/* Why libdw cannot be used, or NULL if it can. */
const char *debuginfo_unavailable(void);

/* Returns NULL unless the file at `path` is of this very build. Release it with job_free. */
struct debuginfo *debuginfo_open(struct job *job, const char *path, const struct build *build);

struct source_frame {
    const char *symbol; /* Perhaps mangled. NULL if there is none. */
    const char *file;   /* NULL if it is not known. */
    uint32_t line;
};

enum {
    MOST_INLINED = 64
};

/* Fills in the functions at an address, innermost first, and returns how many, at least 1. The
 * last is the one that is not inlined, and `start` gets its first address if that is known. */
size_t debuginfo_frames(struct debuginfo *info, uint64_t address,
                        struct source_frame frames[MOST_INLINED], uint64_t *start);
