/* What the parts of the reader share while one image is being read. */
#pragma once

#include "store/image.h"

struct reading {
    struct arena *arena;
    const char *file;
    struct image *image;
    bool forgiving; /* The data is growing or cut, so a record may refer to a missing one. */
    struct map threads;
    uint16_t *nesting; /* For each node, how many calls its own thread has open there. */
};

_Noreturn void reading_damaged(const struct reading *reading, uint64_t offset, const char *cause);

/* The text at `start` of a record of `size` bytes. */
const char *reading_text(const struct reading *reading, const char *bytes, size_t start,
                         size_t size, uint64_t offset);

/* Whether a reference has led to NONE. That is damage, unless the reading is forgiving. */
bool reading_lacks(const struct reading *reading, uint32_t index, uint64_t offset);

void reading_samples(struct reading *reading);
