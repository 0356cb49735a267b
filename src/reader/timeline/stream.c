#include "reader/timeline/stream.h"

#include "base/system.h"
#include "reader/output/output.h"
#include "reader/profile/locate.h"
#include "store/events.h"

#include <errno.h>
#include <unistd.h>
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

enum {
    PIECE = 128 << 10,
    TRACE_LEVEL = 1,
    HOLE = 4096,
    /* Leaving zeros aside, data may grow this many times, and by this much more. */
    MOST_GROWTH = 1000,
    FREE_GROWTH = 64 << 20
};

struct stream {
    int fd;
    struct extent extent;
    uint64_t done;
    const char *problem;
#ifdef HAVE_ZSTD
    ZSTD_DCtx *decoder;
    ZSTD_CCtx *encoder;
    ZSTD_inBuffer input;
    bool in_frame;
    char piece[PIECE];
#endif
};

static void release(void *memory) {
    struct stream *stream = memory;
    close(stream->fd);
#ifdef HAVE_ZSTD
    ZSTD_freeDCtx(stream->decoder);
    ZSTD_freeCCtx(stream->encoder);
#endif
}

static struct stream *take_over(struct arena *arena, struct opened *file, struct extent extent) {
    struct stream *stream = arena_resource(arena, sizeof *stream, release);
    stream->fd = file->fd;
    stream->extent = extent;
    file->fd = -1;
    arena_free(file);
    return stream;
}

static size_t read_plain(struct stream *stream, void *bytes, size_t size) {
    size = MIN(size, stream->extent.size - stream->done);
    size_t filled = 0;
    while (filled < size) {
        ssize_t got = pread(stream->fd, (char *)bytes + filled, size - filled,
                            (off_t)(stream->extent.offset + stream->done + filled));
        if (got < 0)
            stream->problem = error_text(errno);
        if (got <= 0)
            break;
        filled += (size_t)got;
    }
    stream->done += filled;
    return filled;
}

#ifdef HAVE_ZSTD

static void start_decoding(struct arena *arena, struct stream *stream) {
    if (!(stream->decoder = ZSTD_createDCtx()))
        arena_fail(arena, ENOMEM, "out of memory");
}

size_t stream_read(struct stream *stream, void *bytes, size_t size) {
    if (!stream->decoder)
        return read_plain(stream, bytes, size);
    ZSTD_outBuffer output = {bytes, size, 0};
    while (output.pos < size && !stream->problem) {
        if (stream->input.pos == stream->input.size)
            stream->input =
                (ZSTD_inBuffer){stream->piece, read_plain(stream, stream->piece, PIECE), 0};
        size_t before = output.pos;
        if (!stream->input.size && !stream->in_frame)
            break;
        size_t result = ZSTD_decompressStream(stream->decoder, &output, &stream->input);
        stream->in_frame = result != 0;
        if (ZSTD_isError(result))
            stream->problem = ZSTD_getErrorName(result);
        else if (!stream->input.size && output.pos == before && stream->in_frame)
            stream->problem = "its compressed data ends early";
    }
    return output.pos;
}

void stream_require_zstd(struct arena *arena) {
    (void)arena;
}

static void encode(struct arena *arena, struct stream *from, struct output *to, int level) {
    from->encoder = ZSTD_createCCtx();
    if (!from->encoder)
        arena_fail(arena, ENOMEM, "out of memory");
    ZSTD_CCtx_setParameter(from->encoder, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(from->encoder, ZSTD_c_checksumFlag, 1);
    /* It fits its tables to the size. */
    if (level > TRACE_LEVEL)
        ZSTD_CCtx_setPledgedSrcSize(from->encoder, from->extent.size);
    char *packed = arena_alloc(arena, PIECE, 1);
    for (bool last = false; !last;) {
        ZSTD_inBuffer input = {from->piece, read_plain(from, from->piece, PIECE), 0};
        last = input.size < PIECE;
        for (size_t left = 1; last ? left != 0 : input.pos < input.size;) {
            ZSTD_outBuffer output = {packed, PIECE, 0};
            left = ZSTD_compressStream2(from->encoder, &output, &input,
                                        last ? ZSTD_e_end : ZSTD_e_continue);
            if (ZSTD_isError(left) || from->problem)
                arena_fail(arena, EIO, "cannot make %s: %s", to->name,
                           from->problem ? from->problem : ZSTD_getErrorName(left));
            fwrite(packed, 1, output.pos, to->stream);
        }
        output_check(arena, to->stream, to->name);
    }
    arena_free(packed);
}

#else

void stream_require_zstd(struct arena *arena) {
    arena_fail(
        arena, ENOTSUP,
        "this takt was built without zstd, so it can neither write nor read compressed data");
}

static void start_decoding(struct arena *arena, struct stream *stream) {
    (void)stream;
    stream_require_zstd(arena);
}

size_t stream_read(struct stream *stream, void *bytes, size_t size) {
    return read_plain(stream, bytes, size);
}

static void encode(struct arena *arena, struct stream *from, struct output *to, int level) {
    (void)level;
    (void)from;
    (void)to;
    stream_require_zstd(arena);
}

#endif

struct stream *stream_open(struct profile *profile, const struct source *source) {
    struct extent extent;
    struct opened *file = locate_trace(profile, source, &extent);
    struct stream *stream = file ? take_over(profile->arena, file, extent) : NULL;
    if (stream && extent.compressed)
        start_decoding(profile->arena, stream);
    return stream;
}

const char *stream_verdict(struct stream *stream) {
    char rest[4096];
    /* A killed process leaves no more than a block, and a damaged file may have no end. */
    for (size_t passed = 0; passed <= LARGEST_BLOCK; passed += sizeof rest)
        if (stream_read(stream, rest, sizeof rest) < sizeof rest)
            break;
    return stream->problem;
}

double stream_progress(const struct stream *stream) {
    return stream->extent.size ? (double)stream->done / (double)stream->extent.size : 1;
}

void stream_encode(struct arena *arena, struct opened *file, struct output *to, int level) {
    struct stream *from = take_over(arena, file, (struct extent){.size = file->size});
    encode(arena, from, to, level);
    arena_free(from);
}

/* Leaves holes for zeros, and returns how many bytes it has really written. */
static size_t put_sparse(const char *bytes, size_t size, FILE *to) {
    static const char zeros[HOLE];
    size_t written = 0;
    for (size_t at = 0; at < size; at += HOLE) {
        size_t length = MIN(HOLE, size - at);
        if (memcmp(bytes + at, zeros, length) != 0 || fseeko(to, (off_t)length, SEEK_CUR) != 0)
            written += fwrite(bytes + at, 1, length, to);
    }
    return written;
}

void stream_decode(struct arena *arena, struct opened *file, struct output *to) {
    const char *path = file->path;
    struct stream *from = take_over(arena, file, (struct extent){.size = file->size});
    start_decoding(arena, from);
    char *piece = arena_alloc(arena, PIECE, 1);
    for (size_t got, written = 0; (got = stream_read(from, piece, PIECE));) {
        written += put_sparse(piece, got, to->stream);
        output_check(arena, to->stream, to->name);
        if (written > FREE_GROWTH + MOST_GROWTH * from->extent.size)
            from->problem = "it grows far more than any profile does";
    }
    if (!from->problem && ftruncate(fileno(to->stream), ftello(to->stream)) != 0)
        arena_fail(arena, errno, "cannot write to %s: %s", to->name, error_text(errno));
    if (from->problem)
        arena_fail(arena, EILSEQ, "'%s' is cut short or damaged: %s", arena_quote(arena, path),
                   from->problem);
    arena_free(piece);
    arena_free(from);
}

static void discard(void *memory) {
    const char *const *path = memory;
    if (*path)
        unlink(*path);
}

/* A reader prefers the plain file, so the other counts only once it is whole. */
bool stream_compress(struct arena *arena, const char *path) {
    struct opened *file = mapped_file(arena, path);
    if (!file)
        return false;
    const char *packed = arena_format(arena, "%s" COMPRESSED_SUFFIX, path);
    const char **unfinished = arena_resource(arena, sizeof *unfinished, discard);
    struct output *to = output_replace(arena, packed);
    *unfinished = packed;
    stream_encode(arena, file, to, TRACE_LEVEL);
    output_close(arena, to);
    *unfinished = NULL;
    unlink(path);
    return true;
}
