/* Records of optional types, which image_read lists for the code that knows them. */
#pragma once

#include "store/reader.h"

/* Copies the first `size` bytes of a record, a multiple of 8. A smaller record is damage. */
void optional_copy(const struct image *image, const struct optional_record *optional, void *to,
                   size_t size);

/* The index of the name with this id. If there is none that is damage, except that in data that is
 * cut or growing it gives NONE, and the record is to be left out. */
uint32_t optional_name(const struct image *image, const struct optional_record *optional,
                       uint32_t id);

/* Fails the arena, naming the file, the offset and the cause. */
_Noreturn void optional_damaged(const struct image *image, const struct optional_record *optional,
                                const char *cause);
