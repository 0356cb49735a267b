/* Reads one process's data, checking every size and every reference. */
#pragma once

#include "store/image.h"
#include "store/write/writer.h"

/* Fails the arena unless these bytes start a file of the given kind and of a version that we read.
 * Returns false if they end, or were never written, before the header does. */
bool reader_check_start(struct arena *arena, const char *file, const void *bytes, size_t size,
                        const char *magic, size_t header_size);

/* The first span must hold a whole header. Damage fails the arena, naming `file` and the offset.
 * `live` says that the data may be growing, so that a record may refer to one that was missed. */
struct image *image_read(struct arena *arena, const char *file, const struct span *spans,
                         size_t count, bool live);

void image_free(struct image *image);

/* The index of the node with this id, or NONE. */
uint32_t image_find_node(const struct image *image, uint32_t id);

/* Calls `visit` with a duration, in ticks, and how many calls took about that long. */
void image_durations(const struct image *image, const struct image_node *node,
                     void (*visit)(void *data, double ticks, uint64_t count), void *data);
