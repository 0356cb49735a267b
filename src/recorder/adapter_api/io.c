/* The figures of each file. A descriptor's file is asked of the kernel at its first use. */
#include "recorder/adapter_api/io.h"

#include "base/digits.h"
#include "base/hash.h"
#include "base/text.h"
#include "recorder/adapter_api/adapter.h"
#include "recorder/process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define DELETED " (deleted)"

enum {
    KNOWN_FDS = 1 << 16
};

/* A forked child finds this zeroed. */
static struct state {
    struct registry by_path;
    int64_t count;
    unsigned highest_fd;
    char path[2 * PATH_MAX]; /* The program's stack may be small. */
    struct file_record *by_fd[KNOWN_FDS];
} * state;

static struct file_record no_file; /* A pipe's or a socket's. */

uint64_t takt_adapter_io_begin(void) {
    return !takt_wants_(0) || own_work_depth || signal_guard_is_held() ? 0 : recorder_ticks();
}

/* Takes the lock, if it returns true. */
static bool enter(struct signal_guard *guard) {
    if (!process || process_is_borrowed() || (!process_header() && process_is_on_signal_stack()) ||
        !takt_adapter_header())
        return false;
    process_lock(guard);
    if (!state)
        PUBLISH(state, (struct state *)pages_get_unforked(sizeof *state));
    if (!state)
        process_unlock(guard);
    return state;
}

/* Returns false if the path was only a slash. */
static bool cut_to_folder(char *path) {
    size_t length = strlen(path) - 1;
    while (length && path[length - 1] != '/')
        length--;
    path[MAX(length, 1)] = 0;
    return length;
}

/* Past the limit a file counts for its folder, and past twice that for one that is known. */
static struct file_record *file_at(char *path) {
    if (patterns_match("/proc/*,/sys/*", path))
        strchr(path + 1, '/')[1] = 0;
    for (int64_t most = recorder.settings.max_files;; most = 2 * recorder.settings.max_files) {
        size_t length = strlen(path);
        uint64_t key = hash_text(path, length) | 1;
        struct file_record *file = registry_get(&state->by_path, key);
        if (file)
            return file;
        if (state->count >= most && cut_to_folder(path))
            continue;
        if (!(file = process_reserve((enum record_type)RECORD_FILE, sizeof *file + length + 1)))
            return &no_file;
        file->generation = LOAD(process->store.header->generation);
        memcpy(file->path, path, length);
        chunks_publish(&process->chunks);
        state->count++;
        registry_put(&state->by_path, key, file);
        return file;
    }
}

/* Returns the length of its path, or 0 if it is no file. */
static size_t read_path(int fd, char *path) {
    char link[48];
    digits_put(stpcpy(link, "/proc/thread-self/fd/"), (uint32_t)fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[MAX(length, 0)] = 0;
    if (patterns_match("*" DELETED, path))
        path[length -= (ssize_t)strlen(DELETED)] = 0;
    return *path == '/' ? (size_t)length : 0;
}

static NOINLINE struct file_record *find_file(int fd) {
    struct signal_guard guard;
    if (fd < 0 || !enter(&guard))
        return &no_file;
    struct file_record *file = read_path(fd, state->path) ? file_at(state->path) : &no_file;
    if (fd < KNOWN_FDS && *state->path) { /* Otherwise it is not open. */
        STORE(state->by_fd[fd], file);
        STORE(state->highest_fd, MAX(state->highest_fd, (unsigned)fd));
    }
    process_unlock(&guard);
    return file;
}

static void count(struct file_record *file, enum io_call call, int64_t result, uint64_t ticks) {
    if (file == &no_file)
        return;
    struct file_figures *figures = &file->figures;
    uint32_t generation = LOAD(process->store.header->generation);
    if (UNLIKELY(LOAD(file->generation) != generation)) {
        *figures = (struct file_figures){0};
        STORE(file->generation, generation);
    }
    FETCH_ADD(figures->ticks[call], (uint64_t)MAX((int64_t)ticks, 0));
    if (call > IO_WRITE) {
        FETCH_ADD(figures->calls[call], 1);
        return;
    }
    uint64_t bytes = (uint64_t)MAX(result, 0);
    size_t class = (size_t)(63 - __builtin_clzll(bytes | 8)) / 3 - 1;
    FETCH_ADD(figures->bytes[call], bytes);
    FETCH_ADD(figures->sizes[call][MIN(class, SIZE_CLASSES - 1)], 1);
}

void takt_adapter_io(int fd, enum io_call call, int64_t result, uint64_t began) {
    uint64_t ticks = recorder_ticks() - began;
    struct state *known = ACQUIRE(state);
    struct file_record *file =
        known && (unsigned)fd < KNOWN_FDS && call != IO_OPEN ? LOAD(known->by_fd[fd]) : NULL;
    if (UNLIKELY(!file)) {
        int saved_errno = errno;
        file = find_file(fd);
        errno = saved_errno;
    }
    count(file, call, result, ticks);
}

/* Joins the path to its folder's, and takes out each "." and "..". */
static bool make_absolute(int folder_fd, const char *path, char *whole) {
    size_t length = *path == '/'              ? 0
                    : folder_fd != AT_FDCWD   ? read_path(folder_fd, whole)
                    : getcwd(whole, PATH_MAX) ? strlen(whole)
                                              : 0;
    if (!length && *path != '/')
        return false;
    for (length -= length == 1; *(path += strspn(path, "/"));) {
        size_t size = strcspn(path, "/");
        if (size == 2 && strncmp(path, "..", 2) == 0) {
            while (length && whole[--length] != '/')
                continue;
        } else if (size != 1 || *path != '.') {
            whole[length++] = '/';
            length = (size_t)((char *)mempcpy(whole + length, path, size) - whole);
        }
        path += size;
    }
    *whole = '/';
    whole[MAX(length, 1)] = 0;
    return true;
}

static void count_path(int folder_fd, const char *path, bool failed, uint64_t ticks) {
    struct signal_guard guard;
    if (strnlen(path, PATH_MAX) == PATH_MAX || !enter(&guard))
        return;
    if (make_absolute(folder_fd, path, state->path)) {
        if (failed)
            cut_to_folder(state->path);
        count(file_at(state->path), IO_METADATA, 0, ticks);
    }
    process_unlock(&guard);
}

/* A call can fail before the kernel has looked at its path. */
void takt_adapter_io_path(int folder_fd, const char *path, bool failed, uint64_t began) {
    uint64_t ticks = recorder_ticks() - began;
    int saved_errno = errno;
    if (path && (!failed || (errno != EFAULT && memory_is_readable((uintptr_t)path)))) {
        if (*path)
            count_path(folder_fd, path, failed, ticks);
        else
            takt_adapter_io(folder_fd, IO_METADATA, 0, began);
    }
    errno = saved_errno;
}

struct file_record *takt_adapter_io_forget(unsigned first, unsigned last) {
    struct state *known = ACQUIRE(state);
    struct file_record *file = known && first < KNOWN_FDS ? LOAD(known->by_fd[first]) : NULL;
    for (unsigned fd = first; known && fd <= MIN(last, LOAD(known->highest_fd)); fd++)
        STORE(known->by_fd[fd], NULL);
    return file;
}

void takt_adapter_io_closed(struct file_record *file, uint64_t began) {
    if (file && began)
        count(file, IO_METADATA, 0, recorder_ticks() - began);
}
