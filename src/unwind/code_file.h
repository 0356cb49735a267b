/* The ELF file behind an executable mapping, even if it has been deleted or copied elsewhere. */
#pragma once

#include "base/elf/elf.h"
#include "store/samples.h"
#include "unwind/target.h"

struct code_file {
    struct elf elf; /* All zero for generated code. */
    uintptr_t bias;
    enum module_kind kind;
    struct build build;
    bool is_gone;        /* No reader will find it. */
    char path[PATH_MAX]; /* For generated code, that of its jitdump file, or empty. */
};

void code_file_open(const struct target *target, const struct mapping *mapping,
                    struct code_file *file);
