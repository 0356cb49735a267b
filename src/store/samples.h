/* The bytes of samples and phases. docs/format.md describes them. */
#pragma once

#include "base/elf/elf.h"
#include "store/format.h"

#define SYMBOLS_FILE "takt.symbols"
#define SYMBOLS_MAGIC "TAKTSYM\n"
#define CONTROL_FILE "takt.control"

enum {
    RECORD_MODULE = FIRST_OPTIONAL_RECORD + 1,
    RECORD_STACKS,
    RECORD_PHASE,
};

/* What a frame's module is, and so what its address means. */
enum module_kind {
    MODULE_FILE,
    MODULE_INTERPRETER,         /* A file that has CPython, whose frames stand beside Python's. */
    MODULE_UNKNOWN_INTERPRETER, /* The same, of a version whose frames cannot be read. */
    MODULE_GENERATED, /* A JIT's code, at its own addresses. The path is of a jitdump file, if any.
                       */

    /* For these the path is followed by a function's name, and the build's id is a hash of both. */
    MODULE_PYTHON,  /* The address is a line, and the build's `size` the function's first. */
    MODULE_DELETED, /* A function of a file that had been deleted. */
    MODULE_KINDS,
};

struct module_record {
    struct record record;
    uint32_t id;
    uint32_t kind;
    struct build build;
    char path[];
};

/* Values of a stack entry's `module` that are no module's id. */
#define STACK_ORIGIN UINT32_C(0xfffffffb) /* The stack above first opened the node `address`. */
#define STACK_BLOCKED                                                                              \
    UINT32_C(0xfffffffc)                   /* It waited for `address`, for `count` microseconds.   \
                                            */
#define STACK_KERNEL UINT32_C(0xfffffffd)  /* Time in the kernel whose stack is not known. */
#define STACK_PARTIAL UINT32_C(0xfffffffe) /* The frames above this could not be had. */
#define STACK_OTHER UINT32_C(0xffffffff)   /* Stands for the stacks past the limit. */

#define FIRST_STACK_MARK STACK_ORIGIN

/* A node of a tree of call stacks. One with no parent is a context: its `module` is the
 * generation, and its `address` has the region's node above the phase's name, both as ids. */
struct stack_entry {
    uint32_t id;
    uint32_t parent; /* An entry that stands earlier in the file, or 0. */
    uint32_t module;
    union {
        uint32_t life;         /* In a context: the id of the threads' totals, or 0. */
        uint32_t kernel_count; /* The part of `count` that was taken in the kernel. */
    };
    uint64_t address; /* As the module's file has it, and inside the calling instruction. */
    uint64_t count;   /* Of the samples whose innermost frame this is. */
};

struct stacks_record {
    struct record record;
    uint64_t count;
    uint64_t spare;
    int32_t tid; /* The thread that added to it last, or 0. */
    uint32_t more_spare;
    struct stack_entry entries[125];
};

/* One phase. Past the limit on these, one record for each name sums the rest. */
struct phase_record {
    struct record record;
    uint32_t name;
    uint32_t generation;
    uint64_t count;
    uint64_t began; /* The start of its latest phase, in ticks. */
    uint64_t total; /* The length of those that have closed. */
    uint64_t samples;
    uint32_t open;
    uint32_t is_sum;
    char spare[8];
};

/* The symbols file is a file_start, then these. Several in a row with one key are the functions
 * that are inlined at one address, innermost first. */
struct symbol_record {
    uint64_t key;  /* A hash of the module's build and the address. */
    uint32_t size; /* A multiple of 8. */
    uint32_t line;
    char texts[]; /* The function's name, then the source file's, which may be empty. */
};

/* What `takt ctl` asks of every process of a run. Only the run's user may write it. */
struct control_request {
    uint32_t serial; /* Odd while the rest is being changed. */
    uint32_t starts;
    int64_t time_ns; /* Since 1970. */
    char name[240];
};

static_assert(sizeof(struct stacks_record) == 4032, "format");
static_assert(sizeof(struct phase_record) == RECORD_UNIT, "format");
