/* A process's data in memory, which a recording thread may be writing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A part of a process's data that is contiguous in memory. No chunk crosses two spans. */
struct span {
    char *bytes;
    uint64_t offset;
    uint64_t size;
};

/* Copies memory that a recording thread may be writing, a whole word at a time. */
void reader_copy(void *to, const void *from, size_t size);
