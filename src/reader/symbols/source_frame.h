/* One function at an address, before its name is made readable. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct source_place {
    const char *file; /* NULL if it is not known. */
    uint32_t line;
};

struct source_frame {
    const char *symbol; /* Perhaps mangled. NULL if there is none. */
    struct source_place at;
    struct source_place definition; /* It tells functions of one name apart. */
};

enum {
    MOST_INLINED = 64
};
