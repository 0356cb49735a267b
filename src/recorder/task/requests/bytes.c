#include "recorder/task/requests/bytes.h"

static uint64_t checksum(const void *bytes, size_t size) {
    uint64_t sum = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return sum;
}

size_t envelope_seal(const char *magic, const void *body, size_t size, void *bytes, size_t room) {
    struct envelope envelope = {.version = BYTES_VERSION, .size = sizeof envelope + size};
    if (bytes && room >= envelope.size) {
        memcpy(envelope.magic, magic, sizeof envelope.magic);
        envelope.checksum = checksum(body, size);
        memcpy(bytes, &envelope, sizeof envelope);
        if (size)
            memmove((char *)bytes + sizeof envelope, body, size);
    }
    return envelope.size;
}

int bytes_damaged(void) {
    return task_fail(EBADMSG, "the bytes are damaged");
}

int envelope_check(const char *magic, const void *bytes, size_t size) {
    struct envelope envelope;
    if (!bytes || size < sizeof envelope)
        return task_fail(EBADMSG, "the bytes are cut short");
    memcpy(&envelope, bytes, sizeof envelope);
    if (memcmp(envelope.magic, magic, sizeof envelope.magic) != 0)
        return task_fail(EBADMSG, "the bytes are something else");
    if (envelope.version != BYTES_VERSION)
        return task_fail(EBADMSG, "the bytes are of a version that this takt does not know");
    if (envelope.size > size)
        return task_fail(EBADMSG, "the bytes are cut short");
    if (envelope.size < size || size % 8 ||
        envelope.checksum !=
            checksum((const char *)bytes + sizeof envelope, size - sizeof envelope))
        return bytes_damaged();
    return 0;
}
