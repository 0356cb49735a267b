/* A buffer that a format fills in place. A failed write fails the arena. */
#pragma once

#include "reader/output/output.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct sink {
    struct arena *arena;
    const struct output *output;
    char *start;
    char *at; /* Where the next byte goes. */
    char *end;
    struct z_stream_s *gzip;
};

void sink_open(struct sink *sink, struct arena *arena, const struct output *output);

/* Makes the output a gzip file, if takt was built with zlib. Call it before writing. */
void sink_compress(struct sink *sink);

/* Writes what is left. The output stays open. */
void sink_finish(struct sink *sink);

/* Empties the buffer, and enlarges it if it is smaller than `size`. */
void sink_drain(struct sink *sink, size_t size);

/* Returns room for `size` bytes. The caller moves `at` past those that it has used. */
ALWAYS_INLINE char *sink_room(struct sink *sink, size_t size) {
    if (UNLIKELY(size > (size_t)(sink->end - sink->at)))
        sink_drain(sink, size);
    return sink->at;
}

void sink_write(struct sink *sink, const void *bytes, size_t size);
void sink_text(struct sink *sink, const char *text);
