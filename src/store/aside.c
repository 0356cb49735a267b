#include "store/aside.h"

#include "store/reading.h"

static struct reading reading_of(const struct image *image) {
    return (struct reading){image->job, image->file, .forgiving = image->forgiving};
}

void aside_damaged(const struct image *image, const struct aside *aside, const char *cause) {
    struct reading reading = reading_of(image);
    reading_damaged(&reading, aside->span.offset, cause);
}

void aside_copy(const struct image *image, const struct aside *aside, void *to, size_t size) {
    if (aside->span.size < size)
        aside_damaged(image, aside, "a record is too small for its type");
    reader_copy(to, aside->span.bytes, size);
}

const char *aside_text(const struct image *image, const struct aside *aside, size_t start) {
    if (aside->span.size <= start)
        aside_damaged(image, aside, "a record is too small for its type");
    struct reading reading = reading_of(image);
    return reading_text(&reading, aside->span.bytes, start, aside->span.size, aside->span.offset);
}

uint32_t aside_name(const struct image *image, const struct aside *aside, uint32_t id) {
    struct reading reading = reading_of(image);
    uint32_t name = map_get(&image->name_ids, id);
    reading_lacks(&reading, name, aside->span.offset);
    return name;
}
