#include "store/files/snapshot.h"

#include "base/system.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIECE = 256 << 10
};

static int put(int fd, const void *bytes, size_t size) {
    return file_size_allowed((uint64_t)lseek(fd, 0, SEEK_CUR) + size) ? write_all(fd, bytes, size)
                                                                      : -EFBIG;
}

/* Reading word by word, upwards, sees each `used` before the records that it covers. */
int snapshot_write(int fd, const struct span *spans, size_t count, bool changing) {
    char *piece = pages_get(PIECE);
    if (!piece)
        return -ENOMEM;
    struct process_header *header = (struct process_header *)piece;
    reader_copy(header, spans->bytes, sizeof *header);
    header->copied |= changing;
    uint64_t size = header->size;
    uint64_t at = sizeof *header;
    int error = put(fd, header, sizeof *header);
    for (const struct span *span = spans; span < spans + count; span++) {
        uint64_t end = MIN(size, span->offset + span->size);
        for (size_t length; !error && at < end; at += length) {
            length = MIN(end - at, PIECE);
            reader_copy(piece, span->bytes + (at - span->offset), length);
            error = put(fd, piece, length);
        }
    }
    pages_put(piece, PIECE);
    return error;
}

int snapshot_file(int fd, int from) {
    char *piece = pages_get(PIECE);
    int error = piece ? 0 : -ENOMEM;
    for (ssize_t got; !error && (got = read(from, piece, PIECE));)
        error = got < 0 ? -errno : put(fd, piece, (size_t)got);
    pages_put(piece, PIECE);
    return error;
}

int snapshot_map(int fd, struct span *span) {
    struct stat status;
    *span = (struct span){0};
    if (fstat(fd, &status) != 0)
        return -errno;
    if (!S_ISREG(status.st_mode) || (size_t)status.st_size < sizeof(struct process_header))
        return -EINVAL;
    span->size = (uint64_t)status.st_size;
    span->bytes = pages_map(span->size, PROT_READ, MAP_SHARED, fd, 0);
    return span->bytes ? 0 : -errno;
}
