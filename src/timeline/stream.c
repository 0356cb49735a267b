#include "timeline/stream.h"

#include "base/system.h"
#include "render/output.h"
#include "store/events.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

enum {
    PIECE = 128 << 10
};

struct stream {
    FILE *file;
    double size;
    const char *problem;
#ifdef HAVE_ZSTD
    ZSTD_DCtx *decoder;
    ZSTD_CCtx *encoder;
    ZSTD_inBuffer input;
    bool in_frame;
    char piece[PIECE];
#endif
};

char *stream_path(struct job *job, const char *process_file) {
    return job_format(job, "%.*s" TRACE_SUFFIX,
                      (int)(strlen(process_file) - strlen(PROCESS_SUFFIX)), process_file);
}

static void release(void *memory) {
    struct stream *stream = memory;
    if (stream->file)
        fclose(stream->file);
#ifdef HAVE_ZSTD
    ZSTD_freeDCtx(stream->decoder);
    ZSTD_freeCCtx(stream->encoder);
#endif
}

static struct stream *open_file(struct job *job, const char *path) {
    struct stat status;
    int error = stat(path, &status) == 0 ? 0 : errno;
    if (error == ENOENT)
        return NULL;
    struct stream *stream = job_resource(job, sizeof *stream, release);
    if (!error && !S_ISREG(status.st_mode))
        error = EINVAL;
    if (!error && !(stream->file = fopen(path, "re")))
        error = errno;
    if (error)
        job_fail(job, error, "cannot read '%s': %s", job_quote(job, path), error_text(error));
    stream->size = (double)status.st_size;
    return stream;
}

static size_t read_plain(struct stream *stream, void *bytes, size_t size) {
    size_t got = fread(bytes, 1, size, stream->file);
    if (ferror(stream->file))
        stream->problem = error_text(errno);
    return got;
}

#ifdef HAVE_ZSTD

static void start_decoding(struct job *job, struct stream *stream) {
    if (!(stream->decoder = ZSTD_createDCtx()))
        job_fail(job, ENOMEM, "out of memory");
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

static void encode(struct job *job, struct stream *from, struct output *to) {
    from->encoder = ZSTD_createCCtx();
    if (!from->encoder)
        job_fail(job, ENOMEM, "out of memory");
    ZSTD_CCtx_setParameter(from->encoder, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(from->encoder, ZSTD_c_checksumFlag, 1);
    char *packed = job_alloc(job, PIECE, 1);
    for (bool last = false; !last;) {
        ZSTD_inBuffer input = {from->piece, read_plain(from, from->piece, PIECE), 0};
        last = input.size < PIECE;
        for (size_t left = 1; last ? left != 0 : input.pos < input.size;) {
            ZSTD_outBuffer output = {packed, PIECE, 0};
            left = ZSTD_compressStream2(from->encoder, &output, &input,
                                        last ? ZSTD_e_end : ZSTD_e_continue);
            if (ZSTD_isError(left) || from->problem)
                job_fail(job, EIO, "cannot make %s: %s", to->name,
                         from->problem ? from->problem : ZSTD_getErrorName(left));
            fwrite(packed, 1, output.pos, to->stream);
        }
        output_check(job, to->stream, to->name);
    }
    job_free(packed);
}

#else

static _Noreturn void refuse(struct job *job) {
    job_fail(
        job, ENOTSUP,
        "this takt was built without zstd, so it can neither write nor read a compressed trace");
}

static void start_decoding(struct job *job, struct stream *stream) {
    (void)stream;
    refuse(job);
}

size_t stream_read(struct stream *stream, void *bytes, size_t size) {
    return read_plain(stream, bytes, size);
}

static void encode(struct job *job, struct stream *from, struct output *to) {
    (void)from;
    (void)to;
    refuse(job);
}

#endif

struct stream *stream_open(struct job *job, const char *path) {
    struct stream *stream = open_file(job, path);
    if (!stream && (stream = open_file(job, job_format(job, "%s" COMPRESSED_SUFFIX, path))))
        start_decoding(job, stream);
    return stream;
}

const char *stream_verdict(struct stream *stream) {
    char rest[4096];
    while (stream_read(stream, rest, sizeof rest) == sizeof rest)
        continue;
    return stream->problem;
}

double stream_progress(const struct stream *stream) {
    return stream->size > 0 ? MIN((double)ftello(stream->file) / stream->size, 1) : 1;
}

static void discard(void *memory) {
    const char *const *path = memory;
    if (*path)
        unlink(*path);
}

/* A reader prefers the plain file, so the other counts only once it is whole. */
bool stream_compress(struct job *job, const char *path) {
    struct stream *from = open_file(job, path);
    if (!from)
        return false;
    const char *packed = job_format(job, "%s" COMPRESSED_SUFFIX, path);
    const char **unfinished = job_resource(job, sizeof *unfinished, discard);
    struct output *to = output_open(job, packed);
    *unfinished = packed;
    encode(job, from, to);
    output_close(job, to);
    *unfinished = NULL;
    job_free(from);
    unlink(path);
    return true;
}
