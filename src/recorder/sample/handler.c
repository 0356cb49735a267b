#include "recorder/sample/handler.h"

#include "recorder/libc/real.h"
#include "recorder/process/process.h"
#include "recorder/process/thread.h"
#include "recorder/process/warn.h"
#include "recorder/sample/control.h"
#include "recorder/sample/sampler.h"
#include "recorder/sample/signal_stack.h"
#include "recorder/sample/state.h"

#include <inttypes.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ACCOUNT_EVERY = 64,
    LONGEST_USUAL_NS = 50000,
    LONGEST_REST_NS = 2000000,
    LEAST_READY_NS = 1000000,
    LEAST_HISTORY_NS = 16000000,
    FLAG_RESTORER = 0x04000000,
};

/* The kernel's form of struct sigaction. libc refuses to set one for its reserved signal. */
struct action {
    union {
        sighandler_t simple;
        void (*handler)(int, siginfo_t *, void *);
    };
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct action partner; /* What ours has replaced. */

struct delivery {
    struct sampled_thread *thread;
    const siginfo_t *info;
    const ucontext_t *context;
};

static void count_loss(enum stack_outcome outcome, uint64_t weight) {
    if (outcome == STACK_DROPPED)
        incidents(INCIDENT_SAMPLE_DROPPED, weight);
    else if (outcome == STACK_PAST_LIMIT && incidents(INCIDENT_TOO_MANY_STACKS, weight) &&
             !LOAD(process->store.header->full_errno))
        warn(INCIDENT_TOO_MANY_STACKS,
             "the stacks have over %" PRId64 " frames in all (TAKT_MAX_STACKS)",
             recorder.settings.max_stacks);
}

/* A short process is spared the room for one. */
static void add_to_history(const struct sampled_thread *thread, uint16_t key, int64_t ns) {
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (recorder.settings.sample == SAMPLE_ALWAYS &&
        now_ns - sampling->target.history.origin_ns > LEAST_HISTORY_NS)
        stacks_add_history(&sampling->target, thread->stacks.added, key, ns, now_ns);
}

static void add_to_log(struct sampled_thread *thread, uint64_t weight) {
    struct sample_log_record *log = thread->log;
    if (!recorder.settings.trace || recorder.settings.flight_recorder || !thread->stacks.added)
        return;
    if (!log || log->count == COUNT_OF(log->samples) || log->tid != thread->source.tid) {
        if (LOAD(process->store.header->size) > (uint64_t)recorder.settings.max_trace ||
            !(log = thread->log = process_reserve_in(
                  &thread->stacks.chunks, (enum record_type)RECORD_SAMPLE_LOG, sizeof *log)))
            return;
        log->tid = thread->source.tid;
        chunks_publish(&thread->stacks.chunks);
    }
    log->samples[log->count] =
        (struct logged_sample){recorder_ticks(), thread->stacks.added->id, (uint32_t)weight};
    PUBLISH(log->count, log->count + 1);
}

static void add_stack(struct sampled_thread *thread, const struct unwinder *unwinder,
                      struct phase_record *phase, struct sample sample) {
    sample.life = thread->life.record ? thread->life.record->id : 0;
    sample.node = thread_place();
    sample.phase = phase ? phase->name : 0;
    count_loss(stacks_add(&thread->stacks, &sampling->target, unwinder, &sample), sample.weight);
    add_to_history(thread, stacks_key(unwinder, 0), (int64_t)sample.weight * source_period_ns());
    add_to_log(thread, sample.weight);
    if (phase)
        FETCH_ADD(phase->samples, sample.weight);
}

static void add_wait_for_cpu(struct sampled_thread *thread) {
    const struct unwinder *unwinder = &thread->space->unwinder;
    if (thread->life.record) {
        stacks_add(&thread->stacks, &sampling->target, unwinder,
                   &(struct sample){thread->life.record->id, thread_place(),
                                    .weight = (uint64_t)thread->ready_ns / 1000,
                                    .mark = STACK_BLOCKED, wait_address(WAIT_CPU, 0)});
        add_to_history(thread, stacks_key(unwinder, WAIT_CPU), thread->ready_ns);
    }
    thread->ready_ns = 0;
}

static void store_sample(const struct delivery *delivery, struct charge charge) {
    struct sampled_thread *thread = delivery->thread;
    const struct sample_source *source = &thread->source;
    thread->signals++;
    thread->ready_ns += charge.ready_ns;
    if (!(charge.here + charge.unplaced) || !recorder_start() || !process_has_data())
        return;
    struct coverage *coverage = &process->store.header->coverage;
    FETCH_ADD(coverage->seen_ns, (int64_t)(charge.here + charge.unplaced) * source_period_ns());
    FETCH_ADD(coverage->signals, thread->signals);
    thread->signals = 0;
    sampler_store_life(thread);
    life_note_sample(&thread->life, source->signal_ns,
                     (struct cpu_time){source->user_ns, source->system_ns});
    if (!LOAD(recorder.enabled))
        return;
    control_poll();
    struct phase_record *phase = ACQUIRE(sampling->phase);
    if (!phase && recorder.settings.sample != SAMPLE_ALWAYS)
        return;
    if (charge.unplaced)
        add_stack(thread, NULL, phase,
                  (struct sample){.weight = charge.unplaced, true, STACK_KERNEL});
    int64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    thread->owed += charge.here;
    if (!thread->owed || began_ns < thread->rest_until_ns)
        return;
    sampler_check_code();
    unwind(&thread->space->unwinder, &sampling->target, machine_of(delivery->context));
    add_stack(thread, &thread->space->unwinder, phase,
              (struct sample){.weight = thread->owed, charge.in_kernel});
    if (thread->stacks.added)
        life_note_stack(&thread->life, thread->stacks.added->id, began_ns);
    if (thread->ready_ns >= LEAST_READY_NS)
        add_wait_for_cpu(thread);
    stacks_sign(&thread->stacks, source->tid);
    /* As the rate falls, the account lags a little more. */
    thread->until_account -= MIN(thread->until_account, MIN(thread->owed, 2));
    thread->owed = 0;
    if (!thread->until_account) {
        thread->until_account = ACCOUNT_EVERY;
        sampler_account();
    } else if (phase) { /* A phase that is open at a kill lasts until the latest anchor. */
        process_anchor();
    }
    /* A deep stack can take longer than the period, and the next signal is then already waiting.
     * The program gets as long again, and the signals in between count towards the next sample. */
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns - began_ns > source_period_ns() / 2)
        thread->rest_until_ns = now_ns + MIN(now_ns - began_ns, LONGEST_REST_NS);
}

/* The CPU clock costs a system call, so it is read only if the thread may have been preempted. */
static void take_sample(const void *data) {
    const struct delivery *delivery = data;
    int64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    struct charge charge =
        source_take(&delivery->thread->source, delivery->info, delivery->context);
    store_sample(delivery, charge);
    int64_t took_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;
    if (took_ns > LONGEST_USUAL_NS) {
        took_ns = charge.cpu_ns ? clock_ns(CLOCK_THREAD_CPUTIME_ID) - charge.cpu_ns : 0;
        source_ignore_sleeps(&delivery->thread->source);
    }
    if (process_header())
        FETCH_ADD(process->store.header->sampler_ns, MAX(took_ns, 0));
}

static NOINLINE void on_sample(const siginfo_t *info, const ucontext_t *context) {
    /* ThreadSanitizer holds signals back, and delivers them in calls of libc whatever the mask. */
    if (signal_guard_is_held())
        return;
    struct signal_guard guard;
    signal_guard_enter_handler(&guard);
    struct sampled_thread *thread = sampler_self();
    if (thread && sampler_has_space(thread)) {
        struct delivery delivery = {thread, info, context};
        if (sampler_has_stacks())
            take_sample(&delivery);
        else
            sampler_on_own_stack(thread, take_sample, &delivery);
    }
    signal_guard_leave_handler(&guard);
}

/* Does what would have been done with a signal that is no sample, such as a cancellation. */
UNSANITIZED static void pass_on(int number, siginfo_t *info, ucontext_t *context) {
    if (partner.simple == SIG_IGN || number != RESERVED_SIGNAL)
        return;
    if (partner.simple == SIG_DFL) {
        syscall(SYS_rt_sigaction, number, &partner, NULL, sizeof partner.mask);
        syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), number);
        return;
    }
    uint64_t mask = *(uint64_t *)&context->uc_sigmask | SIGNAL_BIT(number);
    raw_syscall(SYS_rt_sigprocmask, (long[6]){SIG_SETMASK, (long)&mask, 0, sizeof mask});
    partner.handler(number, info, context);
}

/* glibc's block for a thread begins with two pointers to itself. */
UNSANITIZED static bool has_thread_storage(void) {
#ifdef __x86_64__
    uintptr_t first;
    uintptr_t second;
    __asm__("mov %%fs:0, %0\n\tmov %%fs:16, %1" : "=r"(first), "=r"(second));
    return first && first == second;
#else
    return true;
#endif
}

UNSANITIZED static void on_signal(int number, siginfo_t *info, void *data) {
    ucontext_t *context = data;
    if (info->si_code <= 0 && info->si_code != SI_TIMER)
        pass_on(number, info, context);
    else if (has_thread_storage() &&
             (!sampler_has_stacks() || signal_stack_is_takts(&context->uc_stack)))
        on_sample(info, context);
    /* Something has replaced the signal stack or the thread-local variables behind libc's back, as
     * Go does. The thread is left to the watcher, and its event runs out. */
    else if (info->si_code == SI_TIMER)
        raw_syscall(SYS_timer_settime,
                    (long[6]){info->si_timerid, 0, (long)&(struct itimerspec){.it_value = {0}}});
}

#ifdef __x86_64__
/* Unwinders know a signal's frame by these very bytes, where no unwind table covers them. */
void handler_restorer(void);
__asm__(".pushsection .text\n"
        ".globl handler_restorer\n"
        ".hidden handler_restorer\n"
        "nop\n"
        "handler_restorer:\n"
        ".byte 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0\n" /* mov $SYS_rt_sigreturn, %rax */
        "syscall\n"
        ".popsection");
#endif

/* ThreadSanitizer has to call the handler itself, and so needs a signal that libc hands out. */
static bool install_ordinary(void) {
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction now;
    sigfillset(&ours.sa_mask);
    return real_sigaction(sample_signal, NULL, &now) == 0 &&
           (now.sa_sigaction == on_signal ||
            (now.sa_handler == SIG_DFL && real_sigaction(sample_signal, &ours, NULL) == 0));
}

static bool install(void) {
    if (sample_signal != RESERVED_SIGNAL)
        return install_ordinary();
    struct action now;
    if (syscall(SYS_rt_sigaction, RESERVED_SIGNAL, NULL, &now, sizeof now.mask) != 0)
        return false;
    if (now.handler == on_signal)
        return true;
    partner = now;
    /* Every signal is blocked, so that not even a cancellation unwinds through a sample. Without a
     * stack of takt's there is no SA_ONSTACK, as the program's may be too small, or freed. */
    struct action ours = {.handler = on_signal,
                          .flags =
                              SA_SIGINFO | SA_RESTART | (sampler_has_stacks() ? SA_ONSTACK : 0),
                          .mask = ~SIGNAL_BIT(SIGSEGV)};
#ifdef __x86_64__
    ours.flags |= FLAG_RESTORER;
    ours.restorer = handler_restorer;
#endif
    return syscall(SYS_rt_sigaction, RESERVED_SIGNAL, &ours, NULL, sizeof ours.mask) == 0;
}

bool handler_install(bool may_be_replaced) {
    static bool installed;
    if (!installed || may_be_replaced)
        installed = install();
    return installed;
}

bool handler_has_partner(void) {
    return sample_signal != RESERVED_SIGNAL ||
           (partner.simple != SIG_DFL && partner.simple != SIG_IGN);
}

void handler_discard_pending(void) {
    uint64_t one = SIGNAL_BIT(sample_signal);
    while (syscall(SYS_rt_sigtimedwait, &one, NULL, &(struct timespec){0}, sizeof one) > 0)
        continue;
}
