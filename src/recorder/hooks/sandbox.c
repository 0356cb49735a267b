#include "recorder/hooks/sandbox.h"

#include "base/os/sandbox.h"
#include "recorder/libc/wrap.h"
#include "recorder/process/join.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "recorder/sample/sampler.h"

#include <errno.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <takt/control.h>

/* libc declares these with `...`, which would rule out a tail call. */
long wrapped_syscall(long number, long a, long b, long c, long d, long e,
                     long f) __asm__("syscall");
int wrapped_prctl(int option, long a, long b, long c, long d) __asm__("prctl");

static __typeof__(wrapped_syscall) *next_syscall;
static __typeof__(wrapped_prctl) *next_prctl;

/* Allocators call these wrappers as they start, when the loader cannot be asked for anything. */
UNSANITIZED static NOINLINE long ask_kernel(long number, long a, long b, long c, long d, long e,
                                            long f) {
    long result = raw_syscall(number, (long[6]){a, b, c, d, e, f});
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

static bool lets_the_sampler_run(const struct sock_fprog *filter) {
    static const long needed[][2] = {{SYS_rt_sigreturn},
                                     {SYS_rt_sigprocmask},
                                     {SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID},
                                     {SYS_timer_create, -1},
                                     {SYS_timer_settime},
                                     {SYS_timer_delete},
                                     {SYS_mmap},
                                     {SYS_munmap},
                                     {SYS_openat},
                                     {SYS_read},
                                     {SYS_close}};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!sandbox_would_pass(filter, needed[i][0], (long[6]){needed[i][1]}))
            return false;
    return true;
}

/* The process then needs a file, by which the watcher knows it. */
static void give_up_if_forbidden(const struct sock_fprog *filter) {
    if (lets_the_sampler_run(filter))
        return;
    sampler_give_up();
    bool whole_run = recorder.settings.sample == SAMPLE_ALWAYS;
    if ((whole_run || recorder.settings.sample == SAMPLE_PHASES) && *recorder.folder &&
        process_has_data() && !(whole_run && recorder.supervised))
        warn(INCIDENT_ROOM, "the program's seccomp filter forbids sampling, which ended there");
}

void sandbox_wrappers_set_up(void) {
    STORE(next_syscall, (__typeof__(next_syscall))dlsym(RTLD_NEXT, "syscall"));
    STORE(next_prctl, (__typeof__(next_prctl))dlsym(RTLD_NEXT, "prctl"));
    if (sandbox_is_active())
        give_up_if_forbidden(NULL);
}

static void tell_descendants(void) {
    size_t size;
    char *text = *recorder.folder ? sandbox_describe(&size) : NULL;
    if (!text)
        return;
    join_announce(FILTERS_VARIABLE, text);
    pages_put(text, size);
}

static bool is_readable(const void *start, size_t size) {
    uintptr_t first = (uintptr_t)start & ~(uintptr_t)7;
    for (uintptr_t at = first; at < (uintptr_t)start + size; at = (at | 4095) + 1)
        if (!memory_is_readable(at))
            return false;
    return true;
}

/* Does what has to be done while takt can still make any call. */
static struct filter *prepare(const struct sock_fprog *filter) {
    /* Libraries pass bad pointers on purpose, to see what the kernel supports. */
    if (!is_readable(filter, sizeof *filter) || !filter->len ||
        !is_readable(filter->filter, filter->len * sizeof *filter->filter))
        return NULL;
    if (recorder_start() && *recorder.folder && !process_is_borrowed())
        process_has_data();
    give_up_if_forbidden(filter);
    return sandbox_add(filter);
}

static NOINLINE long install(bool strict, long filter, long number, long a, long b, long c) {
    static struct sock_filter kill_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL);
    int saved_errno = errno;
    if (strict && takt_enable(false)) /* That mode also takes the CPU's counter away. */
        warn(INCIDENT_ROOM, "the program entered seccomp's strict mode, and recording ended there");
    struct filter *added =
        prepare(strict ? &(struct sock_fprog){1, &kill_all} : (const struct sock_fprog *)filter);
    errno = saved_errno;
    long result = ask_kernel(number, a, b, c, 0, 0, 0);
    if (result < 0 && added)
        sandbox_withdraw(added);
    if (result >= 0 && added && !strict) {
        tell_descendants();
        errno = saved_errno;
    }
    return result;
}

EXPORT UNSANITIZED long wrapped_syscall(long number, long a, long b, long c, long d, long e,
                                        long f) {
    if (number == SYS_prctl && (int)a == PR_SET_SECCOMP)
        return install(b == SECCOMP_MODE_STRICT, c, number, a, b, c);
    bool strict = (int)a == SECCOMP_SET_MODE_STRICT;
    if (number == SYS_seccomp && (strict ? !(int)b && !c : (int)a == SECCOMP_SET_MODE_FILTER))
        return install(strict, c, number, a, b, c);
    /* Behind a signal guard, the call is takt's own. */
    if (number == SYS_sigaltstack && !signal_guard_is_held())
        return sigaltstack((const stack_t *)a, (stack_t *)b);
    /* Some programs reset every signal before an exec. A sample would then kill them. */
    if (number == SYS_rt_sigaction && (int)a == RESERVED_SIGNAL && b && !signal_guard_is_held())
        sampler_give_up();
    __typeof__(next_syscall) next = LOAD(next_syscall);
    return (next ? next : ask_kernel)(number, a, b, c, d, e, f);
}

EXPORT UNSANITIZED int wrapped_prctl(int option, long a, long b, long c, long d) {
    if (option == PR_SET_SECCOMP)
        return (int)install(a == SECCOMP_MODE_STRICT, b, SYS_prctl, option, a, b);
    if (option == PR_TASK_PERF_EVENTS_DISABLE) /* Its silence would pass for time in the kernel. */
        sampler_drop_event();
    __typeof__(wrapped_prctl) *next = LOAD(next_prctl);
    return next ? next(option, a, b, c, d) : (int)ask_kernel(SYS_prctl, option, a, b, c, d, 0);
}
