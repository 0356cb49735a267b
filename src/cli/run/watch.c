#include "cli/run/watch.h"

#include "base/digits.h"
#include "base/os/family.h"
#include "base/os/proc.h"
#include "cli/run/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

void watch_announce(struct arena *arena) {
    char self[PATH_MAX] = "";
    char text[FAMILY_SIZE];
    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0)
        return;
    struct family family = family_of_self(self);
    if (setenv(FAMILY_VARIABLE, family_write(&family, text), 1) != 0)
        arena_fail(arena, ENOMEM, "out of memory");
}

static void note_highest(int32_t fd, void *highest) {
    *(int32_t *)highest = MAX(*(int32_t *)highest, fd);
}

/* The launcher waits for the rank's pipes to close, and signals its process group. */
static bool leave_rank(void) {
    int32_t highest = 2;
    scan_threads("/proc/self/fd", note_highest, &highest); /* Those are numbers too. */
    for (int32_t fd = 0; fd <= highest; fd++)
        close(fd);
    setsid();
    return open("/dev/null", O_RDWR) == 0 && dup(0) == 1 && dup(0) == 2 && chdir("/") == 0;
}

/* The rank has put these in the profile. */
static void stay_quiet(const char *message) {
    (void)message;
}

int watch_rank(const char *pid, const char *folder) {
    struct identity rank;
    if (!leave_rank() || !identity_of((int32_t)digits_read(pid), &rank))
        return 1;
    struct settings settings;
    settings_read(&settings, stay_quiet);
    struct pollfd end = {(int)syscall(SYS_pidfd_open, rank.pid, 0), POLLIN, 0};
    struct watcher *watcher =
        watcher_start(folder, &settings, rank.pid, launch_try_events(&settings));
    if (!watcher)
        return 1;
    while (!end.revents && (end.fd >= 0 || identity_alive(&rank))) {
        int64_t wait_ns = watcher_step(watcher);
        ppoll(&end, 1, &(struct timespec){wait_ns / 1000000000, wait_ns % 1000000000}, NULL);
    }
    watcher_stop(watcher);
    return 0;
}
