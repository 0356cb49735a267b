/* The portable bytes of requests and responses: little-endian, padded with zeros to 8 bytes. They
 * are also the form that both have in memory. */
#pragma once

#include "recorder/task/state/pool.h"

#include <takt/request.h>

enum {
    BYTES_VERSION = 1,
    BUILT_IN_IDS = TAKT_MEASURE_COPY_INFO + 1,
    LONGEST_VALUE = 1 << 24, /* Of a measurement, and of a request's data. */
    MOST_IDS = (1 << 16) - 1,
    MOST_BACKTRACE_FRAMES = 100,
    REPORT_IF_EMPTY = 1,
    ANSWERED = 2, /* Only in a collection. */
};

#define REQUESTS_MAGIC "TKRQ"
#define RESPONSE_MAGIC "TKRS"

struct envelope {
    char magic[4];
    uint32_t version;
    uint64_t size;     /* With the envelope. */
    uint64_t checksum; /* FNV-1a of what follows the envelope. */
};

/* A set is a series of these. The data follows the ids. */
struct asked {
    uint32_t inbox;
    int32_t origin;
    int32_t priority;
    uint32_t flags;
    uint32_t id_count;
    uint32_t data_size;
    uint32_t ids[]; /* Rising. */
};

struct takt_requests {
    struct buffer list;
    uint32_t count;
    uint32_t built_in; /* A bit for each built-in id that is asked for. */
};

/* The values follow the entries, in their order, and then the data. */
struct takt_response {
    struct envelope envelope;
    uint64_t operation;
    int32_t origin;
    int32_t priority;
    uint32_t count;
    uint32_t data_size;
    struct response_entry {
        uint32_t id; /* Rising. */
        uint32_t size;
        uint64_t offset;
    } entries[];
};

ALWAYS_INLINE size_t padded(size_t size) {
    return (size + 7) & ~(size_t)7;
}

/* Copies bytes, with no call for the usual sizes. Returns what follows. */
ALWAYS_INLINE char *put_bytes(char *to, const void *from, size_t size) {
    if (size < 32 || size > 64)
        return size ? mempcpy(to, from, size) : to;
    memcpy(to, from, 32);
    memcpy(to + size - 32, (const char *)from + size - 32, 32);
    return to + size;
}

/* The same for any bytes, which it pads. */
ALWAYS_INLINE char *put_padded(char *to, const void *from, size_t size) {
    if (size % 8)
        memset(to + padded(size) - 8, 0, 8);
    put_bytes(to, from, size);
    return to + padded(size);
}

ALWAYS_INLINE char *asked_data(const struct asked *asked) {
    return (char *)asked->ids + padded(asked->id_count * sizeof *asked->ids);
}

ALWAYS_INLINE struct asked *asked_next(const struct asked *asked) {
    return (struct asked *)(asked_data(asked) + padded(asked->data_size));
}

#define FOR_EACH_ASKED(asked, list)                                                                \
    for (struct asked * (asked) = (struct asked *)(list).bytes;                                    \
         (asked) && (char *)(asked) < (list).bytes + (list).used; (asked) = asked_next(asked))

/* Writes an envelope and then `body`, if `room` is enough. Returns the size of both. */
size_t envelope_seal(const char *magic, const void *body, size_t size, void *bytes, size_t room);

/* 0 if the bytes are whole, and otherwise -EBADMSG, with takt_error set. */
int envelope_check(const char *magic, const void *bytes, size_t size);
int bytes_damaged(void);

ALWAYS_INLINE bool id_is_known(uint32_t id) {
    return id < BUILT_IN_IDS || id >= TAKT_MEASURE_FIRST_USER;
}

/* Whether a value has the form of the measurement. */
bool measurement_fits(uint32_t id, const void *value, size_t size);
