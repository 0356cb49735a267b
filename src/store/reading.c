#include "store/reading.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

void reading_damaged(const struct reading *reading, uint64_t offset, const char *cause) {
    arena_fail(reading->arena, EILSEQ, "'%s' is damaged at byte %" PRIu64 ": %s",
               arena_quote(reading->arena, reading->file), offset, cause);
}

const char *reading_text(const struct reading *reading, const char *bytes, size_t start,
                         size_t size, uint64_t offset) {
    if (!memchr(bytes + start, 0, size - start))
        reading_damaged(reading, offset, "a text runs past its record");
    return bytes + start;
}

bool reading_lacks(const struct reading *reading, uint32_t index, uint64_t offset) {
    if (index == NONE && !reading->forgiving)
        reading_damaged(reading, offset, "a record refers to one that does not exist");
    return index == NONE;
}
