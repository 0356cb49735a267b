#include "profile/parcel.h"

#include <errno.h>
#include <string.h>

void parcel_put(struct parcel *parcel, const void *bytes, size_t size) {
    if (!size)
        return;
    parcel->bytes = job_reserve(parcel->job, parcel->bytes, parcel->size + size, 1);
    memcpy(parcel->bytes + parcel->size, bytes, size);
    parcel->size += size;
}

void parcel_put_number(struct parcel *parcel, uint64_t number) {
    parcel_put(parcel, &number, sizeof number);
}

void parcel_put_text(struct parcel *parcel, const char *text) {
    parcel_put(parcel, text, strlen(text) + 1);
}

void parcel_put_texts(struct parcel *parcel, const struct texts *texts) {
    parcel_put_number(parcel, texts->count);
    FOR_EACH (text, *texts)
        parcel_put_text(parcel, *text);
}

static _Noreturn void refuse(const struct parcel *parcel) {
    job_fail(parcel->job, EPROTO,
             "another rank's message makes no sense: all must make the same call, with the same "
             "version of takt");
}

void parcel_take(struct parcel *parcel, void *bytes, size_t size) {
    if (size > parcel->size - parcel->taken)
        refuse(parcel);
    memcpy(bytes, parcel->bytes + parcel->taken, size);
    parcel->taken += size;
}

uint64_t parcel_take_number(struct parcel *parcel) {
    uint64_t number;
    parcel_take(parcel, &number, sizeof number);
    return number;
}

const char *parcel_take_text(struct parcel *parcel) {
    const char *text = parcel->bytes + parcel->taken;
    size_t length = strnlen(text, parcel->size - parcel->taken);
    if (length == parcel->size - parcel->taken)
        refuse(parcel);
    parcel->taken += length + 1;
    return text;
}

uint32_t parcel_take_index(struct parcel *parcel, size_t limit) {
    uint64_t index = parcel_take_number(parcel);
    if (index >= limit)
        refuse(parcel);
    return (uint32_t)index;
}

index_list parcel_take_texts(struct parcel *parcel, struct texts *texts) {
    index_list indices = {0};
    for (uint64_t left = parcel_take_number(parcel); left; left--) {
        uint32_t index = texts_add(parcel->job, texts, parcel_take_text(parcel));
        *ARRAY_PUSH(parcel->job, indices) = index;
    }
    return indices;
}
