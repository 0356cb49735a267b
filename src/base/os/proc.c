#include "base/os/proc.h"

#include "base/compiler.h"
#include "base/digits.h"
#include "base/os/private_fds.h"
#include "base/os/sandbox.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

const char *proc_path(char path[PROC_PATH_SIZE], int32_t pid, const char *file) {
    stpcpy(digits_put(stpcpy(path, "/proc/"), (uint32_t)pid), file);
    return path;
}

struct text_file {
    const char *path;
    char *text;
    size_t size;
};

static int read_start(void *data) {
    const struct text_file *file = data;
    int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t got = read(fd, file->text, file->size - 1);
    close(fd);
    return (int)got;
}

void read_text_file(const char *path, char *text, size_t size) {
    int got = with_private_fds(read_start, &(struct text_file){path, text, size});
    text[MAX(got, 0)] = 0;
}

struct file_scan {
    const char *path;
    char separator;
    bool (*visit)(char *piece, void *data);
    void *data;
};

static int scan_pieces(void *data) {
    const struct file_scan *scan = data;
    int fd = open(scan->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char buffer[PATH_MAX + 256];
    size_t held = 0;
    bool found = false;
    bool overlong = false;
    ssize_t got;
    while (!found && (got = read(fd, buffer + held, sizeof buffer - held)) > 0) {
        char *piece = buffer;
        char *limit = buffer + held + got;
        for (char *end;
             !found && (end = memchr(piece, scan->separator, (size_t)(limit - piece)));) {
            *end = 0;
            found = !overlong && scan->visit(piece, scan->data);
            overlong = false;
            piece = end + 1;
        }
        held = (size_t)(limit - piece);
        memmove(buffer, piece, held);
        if (held == sizeof buffer) {
            overlong = true;
            held = 0;
        }
    }
    close(fd);
    return found;
}

bool scan_file(const char *path, char separator, bool (*visit)(char *piece, void *data),
               void *data) {
    return with_private_fds(scan_pieces, &(struct file_scan){path, separator, visit, data}) > 0;
}

struct thread_scan {
    const char *path;
    void (*visit)(int32_t tid, void *data);
    void *data;
};

static int list_tasks(void *data) {
    const struct thread_scan *scan = data;
    int fd = open(scan->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    _Alignas(struct dirent64) char buffer[2048];
    for (long got; (got = syscall(SYS_getdents64, fd, buffer, sizeof buffer)) > 0;) {
        for (const char *at = buffer; at < buffer + got;
             at += ((const struct dirent64 *)at)->d_reclen) {
            int32_t tid = (int32_t)digits_read(at + offsetof(struct dirent64, d_name));
            if (tid)
                scan->visit(tid, scan->data);
        }
    }
    close(fd);
    return true;
}

bool scan_threads(const char *folder, void (*visit)(int32_t tid, void *data), void *data) {
    return with_private_fds(list_tasks, &(struct thread_scan){folder, visit, data}) > 0;
}

static bool read_count(char *line, void *count) {
    static const char label[] = "Seccomp_filters:\t";
    bool found = strncmp(line, label, strlen(label)) == 0;
    if (found)
        *(long *)count = (long)digits_read(line + strlen(label));
    return found;
}

long proc_unknown_filters(void) {
    if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) == 0)
        return 0;
    long count = 1 + sandbox_filter_count(); /* Kernels before 5.9 do not say. */
    scan_file("/proc/thread-self/status", '\n', read_count, &count);
    return MAX(count - sandbox_filter_count(), 0);
}
