/* The executable mappings that samples have been found in. */
#pragma once

#include "base/elf/sections.h"
#include "unwind/python/layout.h"

struct code {
    struct code *next;
    struct mapping mapping;
    uintptr_t bias;
    uint64_t entry; /* The file's entry point, without the bias. */
    bool loaded;
    bool present; /* Scratch, for code_forget_unmapped. */
    uint32_t id;  /* Of its module record. */
    struct build build;
    struct span own;          /* The pages that hold the index, unless another has them. */
    struct frame_index index; /* In a mapping of takt's own, which no dlclose can take away. */
    struct span own_debug;
    struct frame_index debug_index;
    struct elf_symbols symbols; /* If the file is gone. They lie in `own`. */
    const char *path;           /* Then its module's, too. */
    struct python python;
};

/* The code at an address, or NULL. `certain` says that the CPU was really there. It may take the
 * target's lock. */
const struct code *code_at(struct target *target, uintptr_t address, bool certain);

/* The same for code that has been found before. It takes no lock. */
const struct code *code_known(const struct target *target, uintptr_t address);

/* Forgets the code that is not mapped any more. */
void code_forget_unmapped(struct target *target);

/* For a target that is not sampled any more. */
void code_free(struct target *target);
