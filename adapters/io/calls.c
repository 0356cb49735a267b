/* libc's calls on files, under all their names. Each takes at most six integers or pointers. */
#include "recorder/adapter_api/adapter.h"
#include "recorder/adapter_api/io.h"

#include <aio.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

typedef long (*any_call)(long a, long b, long c, long d, long e, long f);

static long missing(long a, long b, long c, long d, long e, long f) {
    (void)a, (void)b, (void)c, (void)d, (void)e, (void)f;
    errno = ENOSYS;
    return -1;
}

/* The forms of stat that older programs call are now hidden behind their first versions. */
static any_call find(const char *name) {
    static const char *const versions[] = {"GLIBC_2.2.5", "GLIBC_2.4", "GLIBC_2.17"};
    int saved_errno = errno;
    takt_adapter_own_begin();
    void *next = dlsym(RTLD_NEXT, name);
    for (size_t i = 0; !next && i < COUNT_OF(versions); i++)
        next = dlvsym(RTLD_NEXT, name, versions[i]);
    dlerror();
    takt_adapter_own_end();
    errno = saved_errno;
    return next ? (any_call)next : missing;
}

/* `before` runs first. `after` runs if the call counts, and has its `result` and when it `began`.
 */
#define WRAP(name, before, after)                                                                  \
    static any_call next_##name;                                                                   \
    __attribute__((constructor)) static void find_##name(void) {                                   \
        STORE(next_##name, find(#name));                                                           \
    }                                                                                              \
    EXPORT long io_##name(long a, long b, long c, long d, long e, long f) __asm__(#name);          \
    long io_##name(long a, long b, long c, long d, long e, long f) {                               \
        if (UNLIKELY(!LOAD(next_##name)))                                                          \
            find_##name();                                                                         \
        before;                                                                                    \
        uint64_t began = takt_adapter_io_begin();                                                  \
        long result = LOAD(next_##name)(a, b, c, d, e, f);                                         \
        if (began)                                                                                 \
            (after);                                                                               \
        return result;                                                                             \
    }

#define BOTH(form, name, ...) form(name, __VA_ARGS__) form(name##64, __VA_ARGS__)

#define ON_FD(name, call) WRAP(name, , takt_adapter_io((int)a, call, result, began))
#define OLD_FSTAT(name, call) WRAP(name, , takt_adapter_io((int)b, call, result, began))

ON_FD(read, IO_READ)
ON_FD(__read_chk, IO_READ)
ON_FD(readv, IO_READ)
BOTH(ON_FD, pread, IO_READ)
ON_FD(__pread_chk, IO_READ)
ON_FD(__pread64_chk, IO_READ)
BOTH(ON_FD, preadv, IO_READ)
ON_FD(preadv2, IO_READ)
ON_FD(preadv64v2, IO_READ)
ON_FD(write, IO_WRITE)
ON_FD(writev, IO_WRITE)
BOTH(ON_FD, pwrite, IO_WRITE)
BOTH(ON_FD, pwritev, IO_WRITE)
ON_FD(pwritev2, IO_WRITE)
ON_FD(pwritev64v2, IO_WRITE)
ON_FD(fsync, IO_SYNC)
ON_FD(fdatasync, IO_SYNC)
ON_FD(sync_file_range, IO_SYNC)
BOTH(ON_FD, lseek, IO_SEEK)
BOTH(ON_FD, fstat, IO_METADATA)
BOTH(OLD_FSTAT, __fxstat, IO_METADATA)
BOTH(ON_FD, ftruncate, IO_METADATA)
BOTH(ON_FD, fallocate, IO_METADATA)
BOTH(ON_FD, posix_fallocate, IO_METADATA)

/* The time goes to the file that is written. */
static void count_copy(long from, long to, long result, uint64_t began) {
    takt_adapter_io((int)to, IO_WRITE, result, began);
    if ((began = takt_adapter_io_begin()))
        takt_adapter_io((int)from, IO_READ, result, began);
}

#define COPIES(name, from, to) WRAP(name, , count_copy(from, to, result, began))

BOTH(COPIES, sendfile, b, a)
COPIES(copy_file_range, a, c)
COPIES(splice, a, c)

/* libc's own threads do the work, and note in the request which way it went. */
static void count_request(const struct aiocb *request, long result, uint64_t began) {
    int operation = request->aio_lio_opcode & 127;
    takt_adapter_io(request->aio_fildes,
                    operation == LIO_READ    ? IO_READ
                    : operation == LIO_WRITE ? IO_WRITE
                                             : IO_SYNC,
                    result, began);
}

#define ENDS_REQUEST(name, request)                                                                \
    WRAP(name, , count_request((const struct aiocb *)(request), result, began))

BOTH(ENDS_REQUEST, aio_return, a)

static void count_open(int fd, long folder_fd, long path, uint64_t began) {
    if (fd >= 0)
        takt_adapter_io(fd, IO_OPEN, 0, began);
    else
        takt_adapter_io_path((int)folder_fd, (const char *)path, true, began);
}

#define OPENS(name, folder_fd, path) WRAP(name, , count_open((int)result, folder_fd, path, began))
#define FD_OF(stream) ((stream) ? ((FILE *)(stream))->_fileno : -1)
#define OPENS_STREAM(name, path) WRAP(name, , count_open(FD_OF(result), AT_FDCWD, path, began))

BOTH(OPENS, open, AT_FDCWD, a)
BOTH(OPENS, creat, AT_FDCWD, a)
BOTH(OPENS, openat, a, b)
OPENS(__open_2, AT_FDCWD, a)
OPENS(__open64_2, AT_FDCWD, a)
OPENS(__openat_2, a, b)
OPENS(__openat64_2, a, b)
BOTH(OPENS, mkstemp, AT_FDCWD, a)
BOTH(OPENS, mkostemp, AT_FDCWD, a)
BOTH(OPENS, mkstemps, AT_FDCWD, a)
BOTH(OPENS, mkostemps, AT_FDCWD, a)
BOTH(OPENS_STREAM, fopen, a)
BOTH(OPENS_STREAM, freopen, a)
BOTH(OPENS_STREAM, tmpfile, 0)

#define ON_PATH(name, folder_fd, path)                                                             \
    WRAP(name, ,                                                                                   \
         takt_adapter_io_path((int)(folder_fd), (const char *)(path), (int)result < 0, began))

BOTH(ON_PATH, stat, AT_FDCWD, a)
BOTH(ON_PATH, lstat, AT_FDCWD, a)
BOTH(ON_PATH, fstatat, a, b)
BOTH(ON_PATH, __xstat, AT_FDCWD, b)
BOTH(ON_PATH, __lxstat, AT_FDCWD, b)
BOTH(ON_PATH, __fxstatat, b, c)
ON_PATH(statx, a, b)
ON_PATH(access, AT_FDCWD, a)
ON_PATH(faccessat, a, b)
BOTH(ON_PATH, truncate, AT_FDCWD, a)
ON_PATH(unlink, AT_FDCWD, a)
ON_PATH(unlinkat, a, b)
ON_PATH(remove, AT_FDCWD, a)
ON_PATH(rename, AT_FDCWD, a)
ON_PATH(renameat, a, b)
ON_PATH(renameat2, a, b)
ON_PATH(mkdir, AT_FDCWD, a)
ON_PATH(mkdirat, a, b)
ON_PATH(rmdir, AT_FDCWD, a)
WRAP(opendir, , takt_adapter_io_path(AT_FDCWD, (const char *)a, !result, began))

#define CLOSES(name, fd)                                                                           \
    WRAP(name, struct file_record *file = takt_adapter_io_forget((unsigned)(fd), (unsigned)(fd)),  \
         takt_adapter_io_closed(file, began))

CLOSES(close, a)
CLOSES(closedir, a ? dirfd((DIR *)a) : -1)
CLOSES(pclose, FD_OF(a))

/* Another thread may use the old file until the call has been made. */
#define REPLACES(name, first, last)                                                                \
    WRAP(name, takt_adapter_io_forget((unsigned)(first), (unsigned)(last)),                        \
         takt_adapter_io_forget((unsigned)(first), (unsigned)(last)))

REPLACES(dup2, b, b)
REPLACES(dup3, b, b)
REPLACES(close_range, a, b)
REPLACES(closefrom, a, UINT_MAX)
