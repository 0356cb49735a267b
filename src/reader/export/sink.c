#include "reader/export/sink.h"

#include <errno.h>

#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

enum {
    BUFFER_SIZE = 256 * 1024 /* Few system calls, and still in the cache when it is written. */
};

static void enlarge(struct sink *sink, size_t size) {
    sink->at = sink->start = arena_reserve(sink->arena, sink->start, size, 1);
    sink->end = sink->start + size;
}

void sink_open(struct sink *sink, struct arena *arena, const struct output *output) {
    *sink = (struct sink){arena, .output = output};
    enlarge(sink, BUFFER_SIZE);
}

static void put(const struct sink *sink, const void *bytes, size_t size) {
    fwrite(bytes, 1, size, sink->output->stream);
    output_check(sink->arena, sink->output->stream, sink->output->name);
}

#ifdef HAVE_ZLIB
static void release_gzip(void *memory) {
    deflateEnd(memory);
}

void sink_compress(struct sink *sink) {
    enum {
        GZIP_FRAMING = 16,
        MEMORY_LEVEL = 8
    };
    sink->gzip = arena_resource(sink->arena, sizeof *sink->gzip, release_gzip);
    if (deflateInit2(sink->gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_FRAMING, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        arena_fail(sink->arena, ENOMEM, "out of memory");
}

static void put_compressed(const struct sink *sink, bool last) {
    z_stream *gzip = sink->gzip;
    gzip->next_in = (Bytef *)sink->start;
    gzip->avail_in = (uInt)(sink->at - sink->start);
    Bytef packed[16 * 1024];
    do {
        gzip->next_out = packed;
        gzip->avail_out = sizeof packed;
        deflate(gzip, last ? Z_FINISH : Z_NO_FLUSH);
        put(sink, packed, sizeof packed - gzip->avail_out);
    } while (!gzip->avail_out);
    gzip->next_out = NULL;
}
#else
void sink_compress(struct sink *sink) {
    (void)sink;
}

static void put_compressed(const struct sink *sink, bool last) {
    (void)sink;
    (void)last;
}
#endif

static void flush(struct sink *sink, bool last) {
    if (sink->gzip)
        put_compressed(sink, last);
    else
        put(sink, sink->start, (size_t)(sink->at - sink->start));
    sink->at = sink->start;
}

void sink_finish(struct sink *sink) {
    flush(sink, true);
}

void sink_drain(struct sink *sink, size_t size) {
    flush(sink, false);
    if (size > (size_t)(sink->end - sink->start))
        enlarge(sink, size);
}

void sink_write(struct sink *sink, const void *bytes, size_t size) {
    sink->at = mempcpy(sink_room(sink, size), bytes, size);
}

void sink_text(struct sink *sink, const char *text) {
    sink_write(sink, text, strlen(text));
}
