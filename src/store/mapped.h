/* A file of a profile, mapped for reading. Each mapping lasts until arena_free. */
#pragma once

#include "base/arena.h"
#include "store/write/writer.h"

/* Returns NULL if there is no such file, and fails the arena on any other error. */
struct span *mapped_open(struct arena *arena, const char *path);

/* A file that is open for reading, until arena_free. */
struct opened {
    const char *path;
    int fd;
    uint64_t size;
};

/* Fails as mapped_open does. */
struct opened *mapped_file(struct arena *arena, const char *path);

/* Takes over a descriptor. */
struct opened *mapped_adopt(struct arena *arena, const char *path, int fd);

/* As much of this part of the file as exists. With `copy` it is read and not mapped, since on a
 * network file system the mapping of a file that is then replaced raises SIGBUS. */
struct span *mapped_part(struct arena *arena, const struct opened *file, uint64_t offset,
                         uint64_t size, bool copy);

/* Reads up to `size` bytes, and returns how many there were. */
size_t mapped_read(struct arena *arena, const struct opened *file, uint64_t offset, void *bytes,
                   size_t size);
