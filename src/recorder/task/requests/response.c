/* Reading responses. */
#include "recorder/task/requests/bytes.h"

#include <stdlib.h>

uint64_t takt_response_operation(const takt_response *response) {
    return response ? response->operation : 0;
}

int32_t takt_response_origin(const takt_response *response) {
    return response ? response->origin : 0;
}

int32_t takt_response_priority(const takt_response *response) {
    return response ? response->priority : 0;
}

int takt_response_count(const takt_response *response) {
    return response ? (int)response->count : 0;
}

const void *takt_response_data(const takt_response *response, size_t *size) {
    size_t length = response ? response->data_size : 0;
    if (size)
        *size = length;
    return length ? (const char *)response + response->envelope.size - padded(length) : NULL;
}

const void *takt_response_peek(const takt_response *response, uint32_t id, size_t *size) {
    const struct response_entry *found = NULL;
    for (uint32_t i = 0; response && !found && i < response->count; i++)
        if (response->entries[i].id == id)
            found = &response->entries[i];
    if (size)
        *size = found ? found->size : 0;
    return found ? (const char *)response + found->offset : NULL;
}

bool takt_response_has(const takt_response *response, uint32_t id) {
    return takt_response_peek(response, id, NULL);
}

void *takt_response_copy(const takt_response *response, uint32_t id, size_t *size) {
    size_t length;
    const void *value = takt_response_peek(response, id, &length);
    void *copy = value ? malloc(MAX(length, 1)) : NULL;
    if (size)
        *size = copy ? length : 0;
    return copy ? memcpy(copy, value, length) : NULL;
}

bool takt_response_get(const takt_response *response, uint32_t id, void *value, size_t size) {
    size_t length;
    const void *found = takt_response_peek(response, id, &length);
    if (!found || !value || length < size)
        return false;
    memcpy(value, found, size);
    return true;
}

size_t takt_response_encode(const takt_response *response, void *bytes, size_t room) {
    return response
               ? envelope_seal(RESPONSE_MAGIC, &response->operation,
                               response->envelope.size - sizeof response->envelope, bytes, room)
               : 0;
}

static bool is_sound(const takt_response *response, size_t size) {
    if (size < sizeof *response ||
        response->count > (size - sizeof *response) / sizeof *response->entries)
        return false;
    size_t offset = sizeof *response + response->count * sizeof *response->entries;
    for (uint32_t i = 0; i < response->count; i++) {
        const struct response_entry *entry = &response->entries[i];
        if (entry->offset != offset || padded(entry->size) > size - offset ||
            !measurement_fits(entry->id, (const char *)response + offset, entry->size) ||
            (i && entry->id <= entry[-1].id))
            return false;
        offset += padded(entry->size);
    }
    return offset + padded(response->data_size) == size;
}

const takt_response *takt_response_decode(const void *bytes, size_t size) {
    int error = (uintptr_t)bytes % 8 ? task_fail(EINVAL, "the bytes are not aligned to 8")
                                     : envelope_check(RESPONSE_MAGIC, bytes, size);
    if (!error && !is_sound(bytes, size))
        error = bytes_damaged();
    return error ? NULL : bytes;
}
