#include "base/perf/event.h"

#include "base/compiler.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *refusal(const struct event_code *code, int error) {
    switch (error) {
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
    case EINVAL:
        return "this machine has no such counter";
    case EACCES:
    case EPERM:
        return code->in_kernel
                   ? "it happens in the kernel, which needs kernel.perf_event_paranoid at 1 or less"
                   : "perf_event is not permitted, by kernel.perf_event_paranoid or a container";
    case ENOSYS:
        return "this kernel has no perf_event";
    case EMFILE:
        return "the process has too few descriptors to spare (ulimit -n)";
    default:
        return error_text(error);
    }
}

/* Moves a descriptor away from the numbers that the program expects to get, and leaves the program
 * at least half of its allowance. Returns the new number, or -1. */
static int move_aside(int fd) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t lowest = MIN(limit.rlim_cur / 4, FD_SETSIZE);
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, (int)lowest);
    syscall(SYS_close, fd);
    if (moved < 0 || (rlim_t)moved - lowest < limit.rlim_cur / 2)
        return moved;
    syscall(SYS_close, moved);
    return -1;
}

/* Some CPUs insist on leaving guests out, and others cannot leave them or a hypervisor out. */
static int open_as_it_can_be(struct perf_event_attr *attributes) {
    for (;;) {
        int fd = (int)syscall(SYS_perf_event_open, attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd >= 0 || !attributes->exclude_hv ||
            (errno != EINVAL && errno != EPERM && errno != EOPNOTSUPP))
            return fd;
        attributes->exclude_hv = attributes->exclude_guest;
        attributes->exclude_guest = 0;
    }
}

const char *event_open(const struct event_code *code, struct event *event) {
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = code->type,
        .config = code->config[0],
        .config1 = code->config[1],
        .config2 = code->config[2],
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_user = !code->in_user,
        .exclude_kernel = !code->in_kernel,
        .exclude_hv = 1,
        .exclude_guest = 1,
    };
    *event = (struct event){0};
    int fd = open_as_it_can_be(&attributes);
    if (fd < 0)
        return refusal(code, errno);
    if ((fd = move_aside(fd)) < 0)
        return refusal(code, EMFILE);
    if (ioctl(fd, PERF_EVENT_IOC_ID, &event->id) != 0) {
        syscall(SYS_close, fd);
        return refusal(code, ENOSYS);
    }
    event->fd = fd;
    return NULL;
}

const char *event_probe(const char *name) {
    struct event_code code;
    struct event event = {0};
    const char *problem = event_encode(name, &code);
    if (!problem)
        problem = event_open(&code, &event);
    event_close(&event);
    return problem;
}

/* The number may have become a file of the program's, which must be neither read nor closed. */
static bool is_ours(const struct event *event) {
    uint64_t id = 0;
    return event->id && ioctl(event->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == event->id;
}

/* libc's read and close would be points at which the thread can be cancelled. */
bool event_read(struct event *event, struct event_reading *reading) {
    if (is_ours(event) && syscall(SYS_read, event->fd, reading, sizeof *reading) == sizeof *reading)
        return true;
    event_close(event);
    return false;
}

void event_close(struct event *event) {
    if (is_ours(event))
        syscall(SYS_close, event->fd);
    *event = (struct event){0};
}

uint64_t event_estimate(const struct event_reading *rate, uint64_t ns) {
    return (uint64_t)(((__uint128_t)rate->count * ns + rate->running_ns / 2) / rate->running_ns);
}
