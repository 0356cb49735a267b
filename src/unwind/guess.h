/* Finds the caller of code that has no unwind table: a JIT's, Go's, or hand-written assembly. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/code.h"
#include "unwind/memory.h"

enum guess {
    GUESS_FAILED,
    GUESS_FOUND, /* The registers are now the caller's. */
    GUESS_OUTERMOST,
};

enum guess guess_caller(struct memory_view *view, struct target *target, const struct code *code,
                        struct machine *machine, bool is_innermost);

/* Where the direct call goes that these bytes before an address hold, or 0. */
uint64_t direct_call_in(const uint8_t before[8], uint64_t address);

/* Whether a call ends at this address. `callee` gets where it goes, or 0 if it is indirect. */
bool call_before(struct memory_view *view, struct target *target, uint64_t address,
                 uint64_t *callee);
