#include "store/mapped.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void unmap(void *memory) {
    struct span *span = memory;
    pages_put(span->bytes, span->size);
}

static int map(int fd, struct span *span) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    if (!status.st_size)
        return 0;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED)
        return errno;
    *span = (struct span){bytes, 0, (uint64_t)status.st_size};
    return 0;
}

struct span *mapped_open(struct job *job, const char *path) {
    struct span *span = job_resource(job, sizeof *span, unmap);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int error = fd < 0 ? errno : map(fd, span);
    if (fd >= 0)
        close(fd);
    if (error && error != ENOENT)
        job_fail(job, error, "cannot read '%s': %s", job_quote(job, path), error_text(error));
    return error ? NULL : span;
}
