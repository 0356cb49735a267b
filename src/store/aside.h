/* Records of optional types, which image_read sets aside for the code that knows them. */
#pragma once

#include "store/reader.h"

/* Copies the first `size` bytes of a record, a multiple of 8. A smaller record is damage. */
void aside_copy(const struct image *image, const struct aside *aside, void *to, size_t size);

/* The text that begins `start` bytes into a record. One with no end is damage. */
const char *aside_text(const struct image *image, const struct aside *aside, size_t start);

/* The index of the name with this id. If there is none that is damage, except that in data that is
 * cut or growing it gives NONE, and the record is to be left out. */
uint32_t aside_name(const struct image *image, const struct aside *aside, uint32_t id);

/* Fails the job, naming the file, the offset and the cause. */
_Noreturn void aside_damaged(const struct image *image, const struct aside *aside,
                             const char *cause);
