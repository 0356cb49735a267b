/* The stubs through which a file calls other libraries' functions. They have no symbols. */
#pragma once

#include "base/elf/elf.h"

/* Where the stub at an address leads. */
struct plt_target {
    bool is_stub;
    const char *symbol; /* Or NULL. */
    uint64_t chooser;   /* The function that chooses one when the file is loaded, or 0. */
};

struct plt_target plt_target_of(const struct elf *elf, uint64_t address);
