/* DWARF call frame information: how to find a function's caller from any of its instructions. */
#pragma once

#include "base/elf/elf.h"
#include "store/span.h"

/* DWARF's numbers for the registers. Only those that a callee saves are followed up the stack. */
#ifdef __x86_64__
enum {
    REGISTERS = 17,
    FRAME_REGISTER = 6,
    STACK_REGISTER = 7,
    RETURN_REGISTER = 16,
    FOLLOWED = 7
};
#define FOLLOWED_REGISTERS 16, 6, 3, 12, 13, 14, 15
#else
enum {
    REGISTERS = 32,
    FRAME_REGISTER = 29,
    STACK_REGISTER = 31,
    RETURN_REGISTER = 30,
    FOLLOWED = 2
};
#define FOLLOWED_REGISTERS 30, 29
#endif

enum {
    GRANULES_REGISTER = 46 /* On AArch64. */
};

enum rule_kind {
    RULE_SAME,
    RULE_UNDEFINED,
    RULE_AT_OFFSET, /* From the frame's address. */
    RULE_IS_OFFSET,
    RULE_IN_REGISTER,
    RULE_AT_EXPRESSION, /* The value is where the expression is, from the index's header. */
    RULE_IS_EXPRESSION,
};

/* The rules at one instruction. The first of those followed is the return address. */
struct frame_rules {
    int32_t frame_value; /* An offset from `frame_register`, or an expression. */
    int32_t values[FOLLOWED];
    uint8_t kinds[FOLLOWED];
    uint8_t frame_register;
    bool frame_is_expression;
    bool is_signal_frame;
};

/* `address` is as the file has it. Returns false if it is not described, or not understood. */
bool cfi_rules(const struct frame_index *index, uint64_t address, struct frame_rules *rules);

/* Whether an entry describes a function, and where that begins. */
bool cfi_start_of(const struct frame_index *index, const uint8_t *entry, uint64_t *start);

/* Indexes a copy of .eh_frame or .debug_frame, in pages that `own` gets. All zero if it cannot. */
struct frame_index cfi_index_section(const struct elf *elf, const char *name, struct span *own);

/* The stack of another process. */
struct foreign {
    bool (*peek)(struct foreign *foreign, uint64_t address, uint64_t *value);
    /* Finds the frame pointer of the function that begins at `start`, where no register has it.
     * Returns 0 if it cannot. May be NULL. */
    uint64_t (*find_frame)(struct foreign *foreign, uint64_t start, uint64_t stack_pointer);
};

struct machine {
    uint64_t registers[REGISTERS];
    uint64_t pc;
    uint64_t vector_granules; /* AArch64's length of a vector, in words, or 0 if it is not known. */
    uint64_t readable;        /* A page that has been seen to be. */
    struct foreign *foreign;  /* NULL for the calling process. */
};

/* Reads a word of the stack. */
bool cfi_peek(struct machine *machine, uint64_t address, uint64_t *value);

/* Turns the registers into the caller's. Returns false if that fails; it never faults. */
bool cfi_step(const struct frame_index *index, const struct frame_rules *rules,
              struct machine *machine);
