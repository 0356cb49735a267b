/* Where a version of CPython keeps what a stack needs. tests/unwind/test_python.py checks each
 * offset against that version's headers. */
#pragma once

#include "base/elf/elf.h"
#include "unwind/memory.h"

/* Each is an offset in bytes, or 0 where a version has no such field. */
struct python_layout {
    uint16_t first_interpreter; /* In the runtime. */
    uint16_t next_interpreter;
    uint16_t first_thread;
    uint16_t next_thread;
    uint16_t thread_id; /* Its pthread_t. */
    uint16_t frame;     /* In 3.11 and 3.12, a struct on the C stack that has the frame. */
    uint16_t frame_in_c;
    uint16_t previous_in_c;
    uint16_t previous; /* In a frame. */
    uint16_t code;
    uint16_t instruction;
    uint16_t entry; /* In 3.11 a flag, and later its owner. */
    uint16_t file;  /* In a code object. */
    uint16_t name;
    uint16_t lines;
    uint16_t first_line;
    uint16_t bytecode;
    uint16_t type; /* In any object. */
    uint16_t bytes_size;
    uint16_t bytes;
    uint16_t text_state;
    uint16_t text_length;
    uint16_t ascii; /* Where the characters of a plain string begin. */
};

struct python {
    uint32_t minor; /* 0 if the file is no interpreter. */
    bool is_known;
    bool is_free_threaded;
    uint64_t runtime; /* These are addresses in the process. */
    uint64_t runtime_size;
    uint64_t code_type;
    uint64_t evaluator; /* The function that runs bytecode. */
    uint64_t evaluator_size;
    struct python_layout layout;
};

struct python python_in(const struct elf *elf, uintptr_t bias);

/* Fills in the layout of `python->minor`. From 3.13 on the runtime begins with it, as `published`
 * has it, which is PUBLISHED_SIZE bytes or NULL. */
void python_find_layout(struct python *python, const uint8_t *published);

enum {
    PUBLISHED_SIZE = 648
};
