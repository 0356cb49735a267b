/* The bytes of what --io knows of one file. */
#pragma once

#include "store/format.h"

enum {
    RECORD_FILE = 0x148,
    SIZE_CLASSES = 8 /* Under 64 bytes, under 512, and so on by factors of 8. */
};

enum io_call {
    IO_READ,
    IO_WRITE,
    IO_OPEN,
    IO_SYNC,
    IO_SEEK,
    IO_METADATA,
    IO_CALLS
};

/* A path that ends in a slash stands for other files of that folder. */
struct file_record {
    struct record record;
    uint32_t generation;
    uint32_t spare;
    struct file_figures {
        uint64_t ticks[IO_CALLS];
        uint64_t calls[IO_CALLS]; /* Reads and writes are counted by size instead. */
        uint64_t bytes[IO_WRITE + 1];
        uint64_t sizes[IO_WRITE + 1][SIZE_CLASSES];
    } figures;
    char path[];
};

static_assert(sizeof(struct file_record) == 256, "format");
