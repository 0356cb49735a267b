#include "store/optional.h"

#include "store/reading.h"

static struct reading reading_of(const struct image *image) {
    return (struct reading){image->arena, image->file, .forgiving = image->forgiving};
}

void optional_damaged(const struct image *image, const struct optional_record *optional,
                      const char *cause) {
    struct reading reading = reading_of(image);
    reading_damaged(&reading, optional->span.offset, cause);
}

void optional_copy(const struct image *image, const struct optional_record *optional, void *to,
                   size_t size) {
    if (optional->span.size < size)
        optional_damaged(image, optional, "a record is too small for its type");
    reader_copy(to, optional->span.bytes, size);
}

uint32_t optional_name(const struct image *image, const struct optional_record *optional,
                       uint32_t id) {
    struct reading reading = reading_of(image);
    uint32_t name = map_get(&image->name_ids, id);
    reading_lacks(&reading, name, optional->span.offset);
    return name;
}
