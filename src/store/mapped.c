#include "store/mapped.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct mapping {
    struct span span;
    char *pages;
    size_t size;
};

static void unmap(void *memory) {
    struct mapping *mapping = memory;
    pages_put(mapping->pages, mapping->size);
}

static void shut(void *memory) {
    const struct opened *file = memory;
    if (file->fd >= 0)
        close(file->fd);
}

static _Noreturn void fail(struct arena *arena, const char *path, int error) {
    arena_fail(arena, error, "cannot read '%s': %s", arena_quote(arena, path), error_text(error));
}

static struct opened *measure(struct arena *arena, struct opened *file) {
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        fail(arena, file->path, errno);
    if (!S_ISREG(status.st_mode))
        fail(arena, file->path, S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
    file->size = (uint64_t)status.st_size;
    return file;
}

struct opened *mapped_adopt(struct arena *arena, const char *path, int fd) {
    struct opened *file = arena_resource(arena, sizeof *file, shut);
    *file = (struct opened){path, .fd = fd};
    return measure(arena, file);
}

struct opened *mapped_file(struct arena *arena, const char *path) {
    struct opened *file = arena_resource(arena, sizeof *file, shut);
    *file = (struct opened){path, .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file->fd >= 0 || errno != ENOENT)
        return measure(arena, file);
    arena_free(file);
    return NULL;
}

size_t mapped_read(struct arena *arena, const struct opened *file, uint64_t offset, void *bytes,
                   size_t size) {
    size_t done = 0;
    for (ssize_t got = 1; got && done < size; done += (size_t)MAX(got, 0))
        if ((got = pread(file->fd, (char *)bytes + done, size - done, (off_t)(offset + done))) <
                0 &&
            errno != EINTR)
            fail(arena, file->path, errno);
    return done;
}

struct span *mapped_part(struct arena *arena, const struct opened *file, uint64_t offset,
                         uint64_t size, bool copy) {
    struct mapping *mapping = arena_resource(arena, sizeof *mapping, unmap);
    size = offset < file->size ? MIN(size, file->size - offset) : 0;
    if (!size)
        return &mapping->span;
    uint64_t before = copy ? 0 : offset % (uint64_t)getpagesize();
    mapping->size = before + size;
    mapping->pages =
        copy ? pages_get(size)
             : pages_map(mapping->size, PROT_READ, MAP_SHARED, file->fd, offset - before);
    if (!mapping->pages)
        fail(arena, file->path, errno);
    mapping->span.bytes = mapping->pages + before;
    mapping->span.size = copy ? mapped_read(arena, file, offset, mapping->pages, size) : size;
    return &mapping->span;
}

struct span *mapped_open(struct arena *arena, const char *path) {
    struct opened *file = mapped_file(arena, path);
    struct span *span = file ? mapped_part(arena, file, 0, file->size, false) : NULL;
    arena_free(file);
    return span;
}
