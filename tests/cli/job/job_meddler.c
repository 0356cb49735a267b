/* A library to preload, which steps in at an exact moment.
 *
 * KILL_AT=N       the process is killed before the Nth of its calls that change a file
 * RUN_AT=N        the command in RUN is run before the Nth file or folder is opened
 * REMOTE=FOLDER   that folder is on NFS
 *
 * Its destructor, which runs after takt's, makes a call of "late" if the process can. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static bool is_due(const char *variable, int *count) {
    const char *at = getenv(variable);
    return at && ++*count == atoi(at);
}

static void before_change(void) {
    static int count;
    if (is_due("KILL_AT", &count))
        raise(SIGKILL);
}

static void before_opening(void) {
    static int count;
    if (!is_due("RUN_AT", &count))
        return;
    unsetenv("RUN_AT");
    if (system(getenv("RUN")) != 0) /* NOLINT(cert-env33-c) */
        abort();
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

ssize_t write(int fd, const void *bytes, size_t size) {
    before_change();
    return NEXT(write)(fd, bytes, size);
}

int unlink(const char *path) {
    before_change();
    return NEXT(unlink)(path);
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    before_opening();
    return NEXT(open)(path, flags, mode);
}

DIR *opendir(const char *path) {
    before_opening();
    return NEXT(opendir)(path);
}

int statfs(const char *path, struct statfs *system) {
    int result = NEXT(statfs)(path, system);
    const char *remote = getenv("REMOTE");
    if (remote && strcmp(path, remote) == 0)
        system->f_type = NFS_SUPER_MAGIC;
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

__attribute__((destructor)) static void late(void) {
    void (*begin)(const char *) = dlsym(RTLD_DEFAULT, "takt_begin");
    void (*end)(const char *) = dlsym(RTLD_DEFAULT, "takt_end");
    if (begin && end) {
        begin("late");
        end("late");
    }
}
