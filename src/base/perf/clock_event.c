#include "base/perf/clock_event.h"

#include "base/digits.h"
#include "base/os/proc.h"
#include "base/random.h"
#include "base/system.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SPARE_SIGNALS = 1024
};

struct perf_event_attr clock_event_attributes(int64_t period_ns) {
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
}

struct signal_state {
    int signal;
    bool has_room;
    bool blocks;
};

static bool read_state(char *line, void *data) {
    struct signal_state *state = data;
    if (strncmp(line, "SigQ:\t", 6) == 0 && strchr(line, '/'))
        state->has_room =
            digits_read(line + 6) + SPARE_SIGNALS <= digits_read(strchr(line, '/') + 1);
    bool is_last = strncmp(line, "SigBlk:\t", 8) == 0;
    if (is_last && state->signal)
        state->blocks = strtoull(line + 8, NULL, 16) & SIGNAL_BIT(state->signal);
    return is_last;
}

bool clock_event_can_signal(int32_t tid, int signal) {
    char path[PROC_PATH_SIZE];
    struct signal_state state = {.signal = signal, .has_room = !signal};
    scan_file(tid ? proc_path(path, tid, "/status") : "/proc/self/status", '\n', read_state,
              &state);
    return state.has_room && !state.blocks;
}

int clock_event_signalling(struct perf_event_attr *attributes, int32_t tid, int signal, int count) {
    int fd = (int)syscall(SYS_perf_event_open, attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) == 0 &&
                   fcntl(fd, F_SETSIG, signal) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0 &&
                   ioctl(fd, PERF_EVENT_IOC_REFRESH, count) == 0))
        return fd;
    close(fd);
    return -1;
}

bool clock_event_end_at_exec(struct perf_event_attr *attributes) {
#ifdef PERF_ATTR_SIZE_VER7
    attributes->remove_on_exec = 1;
    return true;
#else
    (void)attributes;
    return false;
#endif
}

int64_t clock_event_period(int64_t mean_ns, int64_t short_ns, uint64_t *random_state) {
    int64_t reach_ns = MIN(MAX(mean_ns - short_ns, mean_ns / 5), mean_ns / 2);
    return mean_ns - reach_ns + (int64_t)(random_next(random_state) % (uint64_t)(2 * reach_ns));
}

int64_t clock_tick_ns(void) {
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return MAX(tick.tv_nsec, 1000000);
}
