/* The bytes of what a process says of its run: the machine, the build, and the user's labels. */
#pragma once

#include "base/syntax/labels.h"
#include "store/format.h"

enum {
    RECORD_DESCRIPTION = 0x150
};

/* A label that the program sets outranks one of the same key from --meta. */
enum description_kind {
    DESCRIBES_CPU,
    DESCRIBES_COMPILER,
    DESCRIBES_OPTION_LABEL,
    DESCRIBES_PROGRAM_LABEL,
};

/* Only a label has a key. A reset leaves these alone. */
struct description_record {
    struct record record;
    uint32_t kind;
    uint32_t spare;
    struct label label;
};

static_assert(sizeof(struct description_record) == 320, "format");
