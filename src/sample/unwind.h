/* Call stacks from inside a signal handler, through code that has no frame pointers. */
#pragma once

#include "sample/cfi.h"
#include "sample/code.h"

#include <ucontext.h>

enum {
    DEEPEST_STACK = 1024
};

/* One thread's. All zero at first. */
struct unwinder {
    size_t depth;
    bool whole; /* The last frame is the thread's outermost. */
    struct {
        uint64_t address;
        uint32_t module;
    } frames[DEEPEST_STACK]; /* Innermost first. */
    struct known_place {
        uintptr_t address;
        const struct code *code;
        bool described;
        struct frame_rules rules;
    } cache[512];
};

void unwind(struct unwinder *unwinder, const ucontext_t *context);
