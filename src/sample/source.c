/* perf_event keeps any rate, but costs tens of microseconds to open. A timer is cheap, and fires
 * only at the kernel's tick. So under whole-run sampling a thread begins on a timer: short threads
 * and short processes then cost next to nothing, and still get their fair share of samples. */
#include "sample/source.h"

#include "base/hash.h"
#include "record/process.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TIMER_STEP_NS = 50000, /* Far below a tick, so that the overruns measure the time used. */
    TICKS_BEFORE_UPGRADE = 3,
    MOST_TICKS_OWED = 16,
    LOWEST_FD = 256, /* Out of the way of the numbers that the program expects to get. */
};

static uint64_t descriptors_made; /* Under the sampling lock. */

/* On a busy machine a short thread tends to start just after one tick and end before the next. This
 * is the time that such threads have used, less what they were charged. */
static int64_t balance_ns;

static int64_t tick_ns(void) {
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec;
}

int64_t source_period_ns(void) {
    return 1000000000 / recorder.settings.sample_rate;
}

static int open_event(int32_t tid) {
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = (uint64_t)source_period_ns(),
        .disabled = 1,
        /* This needs no privilege, and no signal then arrives in a system call to cut it short. */
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) == 0 &&
                   fcntl(fd, F_SETSIG, SAMPLE_SIGNAL) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0))
        return fd;
    close(fd);
    return -1;
}

/* Under `for_good` the event is never switched again. A mapping then keeps it alive, so that it
 * takes no descriptor and survives a program that closes them all. */
static bool start_event(struct source *source, bool for_good) {
    int fd = recorder.settings.sampler == SAMPLER_TIMER || source->timer_only
                 ? -1
                 : open_event(source->tid);
    if (fd >= 0) {
        source->anchor =
            for_good ? pages_map((size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0) : NULL;
        source->fd = source->anchor ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_FD);
        source->has_event = source->anchor || source->fd >= 0;
        source->checked = source->anchor ? 0 : ++descriptors_made;
        ioctl(fd, PERF_EVENT_IOC_ID, &source->id);
        if (source->has_event)
            ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
        close(fd);
    }
    source->timer_only = !source->has_event;
    return source->has_event;
}

static void switch_timer(struct source *source, bool on) {
    if (!source->has_timer && on) {
        struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLE_SIGNAL};
        event._sigev_un._tid = source->tid;
        /* The kernel's name for that thread's CPU clock. */
        clockid_t clock = (clockid_t)(~(uint32_t)source->tid << 3 | 6);
        source->has_timer = syscall(SYS_timer_create, clock, &event, &source->timer) == 0;
        source->credit_ns =
            (int64_t)(hash_word((uint64_t)source->tid) % (uint64_t)source_period_ns());
    }
    STORE(source->just_started, true);
    struct itimerspec times = {{0, TIMER_STEP_NS}, {0, on}};
    if (source->has_timer)
        syscall(SYS_timer_settime, source->timer, 0, &times, NULL);
}

static bool owns_descriptor(struct source *source) {
    uint64_t id;
    source->checked = descriptors_made;
    return ioctl(source->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == source->id;
}

void source_switch(struct source *source, bool on) {
    /* The program may have closed the descriptor. Its number may then be another thread's event,
     * which must be asked; on any other file the switch fails harmlessly. */
    if (source->has_event && !source->anchor && source->checked != descriptors_made)
        source->has_event = owns_descriptor(source);
    if (source->has_event &&
        (source->anchor ||
         ioctl(source->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) == 0))
        return;
    source->has_event = false;
    if (!on || recorder.settings.sample == SAMPLE_ALWAYS || !start_event(source, false))
        switch_timer(source, on);
}

static void close_timer(struct source *source) {
    if (source->has_timer)
        syscall(SYS_timer_delete, source->timer);
    source->has_timer = false;
}

void source_close(struct source *source) {
    close_timer(source);
    if (source->anchor) {
        pages_put(source->anchor, (size_t)getpagesize());
    } else if (source->has_event && owns_descriptor(source)) {
        ioctl(source->fd, PERF_EVENT_IOC_DISABLE, 0); /* A forked child may hold it open. */
        close(source->fd);
    }
    source->anchor = NULL;
    source->has_event = false;
}

void source_settle(const struct source *source) {
    if (!source->has_timer || recorder.settings.sample != SAMPLE_ALWAYS)
        return;
    /* Any more than a few ticks were missed for another reason, such as a blocked signal. */
    int64_t missed_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - source->timed_ns;
    if (missed_ns < TICKS_BEFORE_UPGRADE * tick_ns())
        FETCH_ADD(balance_ns, missed_ns);
}

void source_forget(void) {
    balance_ns = 0;
}

static int64_t draw_balance(void) {
    int64_t drawn_ns = __atomic_exchange_n(&balance_ns, 0, __ATOMIC_RELAXED);
    return MAX(MIN(drawn_ns, MOST_TICKS_OWED * tick_ns()), -tick_ns());
}

uint64_t source_weight(struct source *source, const siginfo_t *info) {
    if (info->si_code != SI_TIMER)
        return info->si_code == POLL_IN;
    int64_t used_ns = (1 + (int64_t)info->si_overrun) * TIMER_STEP_NS;
    /* The first tick to land stands for a whole one, or stretches shorter than a tick would be
     * undercounted: they are hit that much less often. */
    if (__atomic_exchange_n(&source->just_started, false, __ATOMIC_RELAXED)) {
        used_ns = MAX(used_ns, tick_ns());
        source->credit_ns += draw_balance();
    }
    source->ticks++;
    source->timed_ns += used_ns;
    source->credit_ns += used_ns;
    int64_t weight = source->credit_ns / source_period_ns();
    source->credit_ns %= source_period_ns();
    return (uint64_t)weight;
}

bool source_wants_upgrade(const struct source *source) {
    return recorder.settings.sample == SAMPLE_ALWAYS && source->ticks == TICKS_BEFORE_UPGRADE;
}

void source_upgrade(struct source *source) {
    source->ticks++;
    if (source->has_timer && start_event(source, true))
        close_timer(source);
}
