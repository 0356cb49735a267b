/* Neither of the kernel's two sources is enough alone. A perf event keeps any period, but drops the
 * overflows that fall in the kernel. A CPU timer's signal comes as the thread leaves the kernel,
 * but only after a tick, so it is wrong for a program that keeps step with the tick.
 *
 * So the event samples user time, and its dropped overflows measure kernel time. The timer is kept
 * just behind the event, and fires only after a drop. It then fires at each tick until one finds
 * the thread in the kernel, and that stack gets the dropped time, up to a few ticks' worth. Where
 * the ticks keep missing that time, it goes to no stack, and a tick stands only for itself.
 *
 * An event costs tens of microseconds to open, so a thread spends its first ticks on the timer
 * alone. Short threads and processes then cost next to nothing, and still get their share. */
#include "recorder/sample/source.h"

#include "base/os/private_fds.h"
#include "base/os/proc.h"
#include "base/perf/clock_event.h"
#include "base/random.h"
#include "recorder/process/process.h"
#include "recorder/process/totals.h"
#include "recorder/sample/state.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TIMER_STEP_NS = 50000, /* Far below a tick, so that the overruns measure the time used. */
    LATENCY_NS = 100000,   /* An event's signal can come this long after its overflow. */
    MOST_TICKS_OWED = 16,
    FEWEST_SIGNALS = 16, /* Of one event. Then it is replaced by one with another period. */
    MOST_SIGNALS = 64,
    EVENTS_PER_AGE = 32,
    SHORTEST_EVENT_NS = 32000000,
    SHORT_PERIOD_NS = 250000, /* A sample itself takes a good part of a shorter one. */
    SHORTEST_BURST_NS = 100000,
    FEW_TIMERS = 4,
    MOST_SEARCHES = 32,
    PROCESSES_PER_THINNING = 128,
    MOST_THINNING = 32,
    MOST_UNPLACED = 8,  /* In periods or ticks. */
    MOST_PER_FOUND = 3, /* A stack gets at most this many times the kernel time found in it. */
};

int sample_signal = RESERVED_SIGNAL;

int64_t source_period_ns(void) {
    return 1000000000 / recorder.settings.sample_rate;
}

static int64_t wanted_period_ns(void) {
    const struct process_header *header = process_header();
    return settings_sample_period(
        &recorder.settings,
        (struct run_size){clock_ns(CLOCK_MONOTONIC) - recorder.started.monotonic_ns,
                          header ? LOAD(header->coverage.seen_ns) : 0, totals_processes(),
                          LOAD(recorder.ranks)});
}

static void set_timer(struct sample_source *source, int64_t wait_ns) {
    struct itimerspec times = {{0, TIMER_STEP_NS}, {wait_ns / 1000000000, wait_ns % 1000000000}};
    if (source->has_timer)
        syscall(SYS_timer_settime, source->timer, 0, &times, NULL);
}

/* An inherited filter may kill for perf_event_open. */
static bool events_are_safe(void) {
    return clock_event_can_signal(0, 0) &&
           proc_unknown_filters() <= recorder.settings.tried_filters;
}

struct opening {
    struct sample_source *source;
    int64_t period_ns;
    int signals;
};

static int open_event(void *data) {
    const struct opening *opening = data;
    struct sample_source *source = opening->source;
    struct perf_event_attr plain = clock_event_attributes(opening->period_ns);
    struct perf_event_attr ending = plain;
    clock_event_end_at_exec(&ending);
    if (!events_are_safe())
        return 0;
    int fd = clock_event_signalling(&ending, source->tid, sample_signal, opening->signals);
    if (fd < 0 && errno == EINVAL)
        fd = clock_event_signalling(&plain, source->tid, sample_signal, opening->signals);
    if (fd >= 0) {
        source->event = pages_map((size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
        close(fd);
    }
    return 0;
}

static void close_event(struct sample_source *source) {
    pages_put(source->event, (size_t)getpagesize());
    source->event = NULL;
}

static int64_t count_switches(int64_t *sleeps) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    *sleeps = usage.ru_nvcsw;
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* An event is stopped and started at each switch between threads. Where those come very often, that
 * slows the thread down, and the event takes the switches for user time. */
static bool switches_often(struct sample_source *source) {
    int64_t switches = count_switches(&(int64_t){0});
    bool often =
        (switches - source->switches) * SHORTEST_BURST_NS > source->signal_ns - source->switches_ns;
    source->switches = switches;
    source->switches_ns = source->signal_ns;
    return often;
}

/* An event's period is fixed, and may happen to match a cycle of the program. All its samples then
 * fall in one place. So each event covers only a small part of the thread's time so far. */
static int signals_per_event(const struct sample_source *source) {
    int64_t signals = MAX(source->signal_ns / EVENTS_PER_AGE, SHORTEST_EVENT_NS) / source->mean_ns;
    return (int)MIN(MAX(signals, FEWEST_SIGNALS), MAX(MOST_SIGNALS, 100000000 / source->mean_ns));
}

/* With `partway`, the first overflow comes after a random part of a period, and is the last. */
static void renew_event(struct sample_source *source, bool partway) {
    close_event(source);
    if (source->timer_only || recorder.settings.sampler == SAMPLER_TIMER) {
        STORE(source->timer_only, true);
        return;
    }
    source->switches_often = !partway && switches_often(source);
    if (source->switches_often)
        return;
    source->mean_ns = wanted_period_ns();
    source->period_ns = clock_event_period(source->mean_ns, SHORT_PERIOD_NS, &source->random);
    int signals = signals_per_event(source);
    int64_t skipped_ns =
        partway ? (int64_t)(random_next(&source->random) % (uint64_t)source->period_ns) : 0;
    with_private_fds(open_event, &(struct opening){source, source->period_ns - skipped_ns,
                                                   partway ? 1 : signals});
    STORE(source->timer_only, !source->event);
    source->signal_ns = clock_ns(cpu_clock_of(source->tid, CPU_CLOCK_ALL));
    source->overflow_ns = source->signal_ns - skipped_ns;
    source->renewal_ns = source->signal_ns + 2 * signals * source->period_ns;
}

/* Each timer holds a place in the user's queue of signals. The watcher takes the other threads. */
static bool may_have_timer(void) {
    struct rlimit limit;
    return sampling->timers < FEW_TIMERS ||
           (getrlimit(RLIMIT_SIGPENDING, &limit) == 0 && sampling->timers < limit.rlim_cur / 4);
}

/* A process's first sample costs it a file, which is a millisecond or two. So in a run of many
 * short processes only a share of them look at their first tick, which then stands for the others'
 * too. Returns the wait for the first signal. */
static int64_t thin_first_tick(struct sample_source *source) {
    uint64_t odds = MIN(totals_processes() / PROCESSES_PER_THINNING, MOST_THINNING);
    if (odds < 2 || !recorder.settings.sample_rate_falls || process_header())
        return 1;
    if (random_next(&source->random) % odds)
        return clock_tick_ns();
    source->other_ticks = (uint32_t)odds - 1;
    return 1;
}

void source_start(struct sample_source *source, bool at_once) {
    lock_take(&source->lock);
    if (!source->has_timer && may_have_timer()) {
        struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = sample_signal};
        event._sigev_un._tid = source->tid;
        source->has_timer = syscall(SYS_timer_create, cpu_clock_of(source->tid, CPU_CLOCK_ALL),
                                    &event, &source->timer) == 0;
        sampling->timers += source->has_timer;
        source->random = hash_word((uint64_t)source->tid) ^ (uint64_t)clock_ns(CLOCK_MONOTONIC);
        source->credit_ns = (int64_t)(random_next(&source->random) % (uint64_t)source_period_ns());
    }
    source->on = source->fresh = source->has_timer;
    source->timed_ns = 0;
    if (at_once && source->on && !source->idle)
        renew_event(source, true);
    set_timer(source, thin_first_tick(source));
    lock_release(&source->lock);
}

void source_stop(struct sample_source *source) {
    lock_take(&source->lock);
    if (source->on) {
        source->on = false;
        source->idle = source->fresh;
        source->kernel_ns = source->backlog_ns = 0;
        close_event(source);
        set_timer(source, 0);
    }
    lock_release(&source->lock);
}

void source_close(struct sample_source *source) {
    lock_take(&source->lock);
    close_event(source);
    if (source->has_timer)
        syscall(SYS_timer_delete, source->timer);
    sampling->timers -= source->has_timer;
    source->on = source->has_timer = false;
    lock_release(&source->lock);
}

void source_drop_event(struct sample_source *source) {
    lock_take(&source->lock);
    close_event(source);
    lock_release(&source->lock);
}

/* On a busy machine a short thread tends to start just after one tick and end before the next. The
 * balance is the time that such threads have used, less what they were charged. */
void source_settle(const struct sample_source *source) {
    if (!source->on || recorder.settings.sample != SAMPLE_ALWAYS)
        return;
    int64_t missed_ns = source->event ? source->kernel_ns + source->backlog_ns
                                      : clock_ns(CLOCK_THREAD_CPUTIME_ID) - source->timed_ns;
    /* Any more were missed for another reason, such as a blocked signal. */
    if (source->event || missed_ns < MOST_TICKS_OWED * clock_tick_ns())
        FETCH_ADD(sampling->balance_ns, missed_ns);
}

static int64_t draw_balance(int64_t tick_ns) {
    int64_t all_ns = __atomic_exchange_n(&sampling->balance_ns, 0, __ATOMIC_RELAXED);
    int64_t drawn_ns = MAX(MIN(all_ns, MOST_TICKS_OWED * tick_ns), -tick_ns);
    FETCH_ADD(sampling->balance_ns, all_ns - drawn_ns);
    return drawn_ns;
}

/* A signal, and what the thread has done since the one before. */
struct moment {
    int64_t now_ns;
    int64_t gap_ns;
    int64_t user_gap_ns; /* Most kernels count these two in whole ticks, by what each finds. */
    int64_t system_gap_ns;
    int64_t switches;
    int64_t ready_ns;
    int64_t tick_ns;
};

static bool was_in_kernel(const struct moment *moment, const ucontext_t *context) {
#ifdef __x86_64__ /* A system call leaves its return address in this register. */
    if (context->uc_mcontext.gregs[REG_RCX] == context->uc_mcontext.gregs[REG_RIP])
        return true;
#else
    (void)context;
#endif
    return moment->system_gap_ns > moment->user_gap_ns;
}

/* Each of these four returns the time for the interrupted stack. */

static int64_t take_tick(struct sample_source *source, const struct moment *moment) {
    int64_t used_ns = moment->gap_ns;
    int64_t balance = 0;
    /* The first tick to land stands for a whole one, or stretches shorter than a tick would be
     * undercounted: they are hit that much less often. */
    if (source->fresh) {
        used_ns = MAX(used_ns, moment->tick_ns);
        balance = draw_balance(moment->tick_ns) + source->other_ticks * moment->tick_ns;
        source->other_ticks = 0;
    }
    source->timed_ns += used_ns;
    if (!source->timer_only && source->timed_ns > moment->tick_ns * 3 / 2)
        renew_event(source, false);
    /* If the thread has run between the ticks, one stack says little about all that time. */
    int64_t unseen_ns = used_ns - MAX(moment->user_gap_ns + moment->system_gap_ns, moment->tick_ns);
    if (source->event && unseen_ns > moment->tick_ns) {
        source->backlog_ns += unseen_ns;
        used_ns -= unseen_ns;
    }
    /* A thread ends half a period after its last sample, on average, and not half a tick. */
    return used_ns + balance + (source->event ? (source->period_ns - moment->tick_ns) / 2 : 0);
}

/* A virtual machine can stand still while its CPU clocks run on. The event then drops overflows
 * too, but the thread is still where it was. That shows as more time without a tick than the
 * thread's turns on the CPU can explain. */
static int64_t take_stall(struct sample_source *source, const struct moment *moment) {
    int64_t unticked_ns = moment->gap_ns - moment->user_gap_ns - moment->system_gap_ns;
    if (unticked_ns <= (moment->switches + 1) * moment->tick_ns + source->period_ns)
        return 0;
    int64_t stall_ns = moment->gap_ns - moment->system_gap_ns - source->period_ns;
    source->overflow_ns += stall_ns;
    return stall_ns;
}

static int64_t take_overflow(struct sample_source *source, const struct moment *moment) {
    int64_t gap_ns = moment->now_ns - source->overflow_ns;
    source->overflow_ns = moment->now_ns;
    int64_t user_ns = gap_ns < source->period_ns * 5 / 4 ? gap_ns : source->period_ns;
    /* Time counts twice until the backlog is gone. */
    int64_t extra_ns = MIN(source->backlog_ns, gap_ns);
    int64_t extra_user_ns = extra_ns > 0 ? user_ns * (extra_ns * 256 / gap_ns) / 256 : 0;
    source->backlog_ns -= extra_ns;
    if (user_ns < gap_ns)
        source->searches = MOST_SEARCHES;
    source->kernel_ns += gap_ns - user_ns + extra_ns - extra_user_ns;
    return user_ns + extra_user_ns;
}

/* The periods that have passed with no signal from the event. */
static int64_t dropped_ns(const struct sample_source *source, int64_t now_ns) {
    return MAX(now_ns - source->overflow_ns - LATENCY_NS, 0) / source->period_ns *
           source->period_ns;
}

/* The grain in which kernel time is measured and found. */
static int64_t step_ns(const struct sample_source *source, const struct moment *moment) {
    return MAX(source->period_ns, moment->tick_ns);
}

static int64_t take_search(struct sample_source *source, const struct moment *moment,
                           const ucontext_t *context) {
    source->searches = source->searches ? source->searches - 1 : MOST_SEARCHES;
    if (!was_in_kernel(moment, context))
        return 0;
    int64_t owed_ns = MAX(source->kernel_ns + dropped_ns(source, moment->now_ns), 0);
    int64_t found_ns = MAX(moment->system_gap_ns, step_ns(source, moment));
    owed_ns = MIN(owed_ns, (source->unplaced_ns ? 1 : MOST_PER_FOUND) * found_ns);
    source->kernel_ns -= owed_ns; /* The event's next signal adds what it has dropped. */
    source->unplaced_ns = MAX(source->unplaced_ns - (MOST_PER_FOUND - 1) * found_ns, 0);
    return owed_ns;
}

/* Gives up on the kernel time that has waited too long. Returns it in samples. */
static uint64_t take_unplaced(struct sample_source *source, const struct moment *moment) {
    int64_t step = step_ns(source, moment);
    if (source->kernel_ns <= (source->unplaced_ns ? 1 : MOST_UNPLACED) * step)
        return 0;
    int64_t samples = (source->kernel_ns - step) / source_period_ns();
    int64_t given_ns = samples * source_period_ns();
    source->kernel_ns -= given_ns;
    source->unplaced_ns = MIN(source->unplaced_ns + given_ns, MOST_UNPLACED * step);
    return (uint64_t)samples;
}

static int64_t next_wait_ns(struct sample_source *source, int64_t now_ns) {
    if (!source->event)
        return source->timer_only || source->switches_often
                   ? clock_event_period(wanted_period_ns(), SHORT_PERIOD_NS, &source->random)
                   : 1;
    int64_t dropped = dropped_ns(source, now_ns);
    if (source->searches && source->kernel_ns + dropped > source->period_ns * 3 / 4)
        return 1;
    source->searches = 0;
    return MAX(source->overflow_ns + dropped + source->period_ns + LATENCY_NS - now_ns, 1);
}

static struct moment read_clocks(struct sample_source *source, const siginfo_t *info) {
    int64_t user_ns = clock_ns(cpu_clock_of(0, CPU_CLOCK_USER));
    int64_t system_ns = clock_ns(cpu_clock_of(0, CPU_CLOCK_USER_AND_SYSTEM)) - user_ns;
    int64_t now_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t off_cpu_ns = clock_ns(CLOCK_MONOTONIC) - now_ns;
    /* These come last, as a thread is often preempted just as it reads its CPU clock. */
    int64_t sleeps;
    int64_t switches = count_switches(&sleeps);
    struct moment moment = {now_ns, .tick_ns = clock_tick_ns(),
                            .user_gap_ns = user_ns - source->user_ns,
                            .system_gap_ns = system_ns - source->system_ns,
                            .switches = switches - source->signal_switches};
    moment.gap_ns = MAX(moment.now_ns - source->signal_ns, 0);
    bool whole_run = recorder.settings.sample == SAMPLE_ALWAYS;
    if (source->fresh && !source->event && info->si_code == SI_TIMER)
        moment.gap_ns = (1 + (int64_t)info->si_overrun) * TIMER_STEP_NS;
    else if (source->fresh && !source->event) /* The watcher has sent it. */
        moment.gap_ns = MIN(moment.gap_ns, MOST_TICKS_OWED * moment.tick_ns);
    /* A thread that has not blocked was off the CPU only because it was preempted. */
    if (whole_run && !source->fresh && moment.switches && sleeps == source->signal_sleeps)
        moment.ready_ns = MAX(off_cpu_ns - source->off_cpu_ns, 0);
    source->off_cpu_ns = off_cpu_ns;
    source->signal_sleeps = sleeps;
    /* So much user time means that the signal was blocked. That time is not this stack's. */
    int64_t longest_ns = 2 * wanted_period_ns() + 4 * moment.tick_ns;
    if (MIN(moment.user_gap_ns, moment.gap_ns) > longest_ns && (whole_run || !source->fresh)) {
        source->overflow_ns += moment.gap_ns;
        source->timed_ns += moment.gap_ns;
        moment.gap_ns = 0;
    }
    source->signal_ns = moment.now_ns;
    source->user_ns = user_ns;
    source->system_ns = system_ns;
    source->signal_switches = switches;
    return moment;
}

struct charge source_take(struct sample_source *source, const siginfo_t *info,
                          const ucontext_t *context) {
    struct charge charge = {0};
    lock_take(&source->lock);
    if (source->on) {
        struct moment moment = read_clocks(source, info);
        bool had_event = source->event;
        if (had_event)
            source->credit_ns += take_stall(source, &moment);
        source->credit_ns += !had_event                  ? take_tick(source, &moment)
                             : info->si_code == SI_TIMER ? take_search(source, &moment, context)
                                                         : take_overflow(source, &moment);
        charge.in_kernel = info->si_code == SI_TIMER && was_in_kernel(&moment, context);
        charge.ready_ns = moment.ready_ns;
        charge.cpu_ns = moment.now_ns;
        source->fresh = false;
        if (had_event && (info->si_code == POLL_HUP || moment.now_ns > source->renewal_ns ||
                          source->mean_ns != wanted_period_ns())) {
            int64_t dropped = dropped_ns(source, moment.now_ns);
            source->kernel_ns += dropped;
            source->credit_ns += moment.now_ns - source->overflow_ns - dropped;
            renew_event(source, false);
        }
        int64_t unit_ns = source_period_ns();
        charge.unplaced = take_unplaced(source, &moment);
        charge.here = (uint64_t)MAX(source->credit_ns / unit_ns, 0);
        source->credit_ns -= (int64_t)charge.here * unit_ns;
        set_timer(source, next_wait_ns(source, source->signal_ns));
    }
    lock_release(&source->lock);
    return charge;
}

void source_ignore_sleeps(struct sample_source *source) {
    count_switches(&source->signal_sleeps);
}
