/* Call stacks, through code that has no frame pointers. Safe in a signal handler. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/code.h"
#include "unwind/python/frames.h"

#include <ucontext.h>

enum {
    DEEPEST_STACK = 1024
};

/* One thread's. All zero at first. */
struct unwinder {
    size_t depth;
    bool whole;        /* The last frame is the thread's outermost. */
    bool skips_python; /* The registers are too old for the interpreter's state to match them. */
    struct unwound_frame {
        uint64_t address;
        uint64_t end; /* Of its part of the stack, or 0 if that is not known. */
        uint32_t module;
    } frames[DEEPEST_STACK]; /* Innermost first. */
    struct python_thread thread;
    struct python_frame python[DEEPEST_STACK - 128];
    struct known_place {
        uintptr_t address;
        const struct code *code;
        const struct frame_index *index; /* That describes it, or NULL. */
        uint32_t module;
        struct frame_rules rules;
    } cache[512];
};

/* The registers of a thread that a signal has interrupted. */
struct machine machine_of(const ucontext_t *context);

void unwind(struct unwinder *unwinder, struct target *target, struct machine machine);

/* The last step of that. It changes nothing if the thread runs no Python. */
void mixed_add_python(struct unwinder *unwinder, struct memory_view *view, struct target *target,
                      const struct code *interpreter);
