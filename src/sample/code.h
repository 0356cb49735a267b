/* The executable mappings that samples have been found in. */
#pragma once

#include "base/elf.h"

struct code {
    struct code *next;
    struct mapping mapping;
    uintptr_t bias;
    bool loaded;
    bool present; /* Scratch, for code_after_unload. */
    uint32_t id;  /* Of its module record. */
    struct build build;
    struct frame_index index; /* In a mapping of takt's own, which no dlclose can take away. */
};

/* The code at an address, or NULL. `certain` says that the CPU was really there. It may take the
 * process's lock. */
const struct code *code_at(uintptr_t address, bool certain);

/* Forgets the code that is not mapped any more. */
void code_after_unload(void);
