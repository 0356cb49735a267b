#include "recorder/background/staging.h"

#include "recorder/background/poller.h"
#include "recorder/libc/real.h"
#include "recorder/process/process.h"
#include "recorder/process/start_order.h"
#include "recorder/process/warn.h"
#include "recorder/process/write_back.h"
#include "recorder/sample/state.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORTEST_GAP_NS = 1000000000
};

static bool guarding;
static struct sigaction programs_default; /* With the flags and the mask that it gave. */

static void on_term(int number) {
    int saved_errno = errno;
    struct sigaction now;
    /* A handler that was set behind the wrappers' back may call the one that it found. */
    if (real_sigaction(number, NULL, &now) != 0 || now.sa_handler != on_term) {
        write_back(false);
        errno = saved_errno;
        return;
    }
    struct signal_guard guard;
    signal_guard_begin(&guard);
    write_back_before_death();
    real_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &one, NULL, _NSIG / 8);
    raise(number);
    /* Only the first process of a namespace, or one under a debugger, can survive that. */
    lock_release(&process->copy_lock);
    signal_guard_end(&guard);
}

UNSANITIZED bool staging_handles_sigterm(void) {
    return LOAD(guarding);
}

int staging_sigaction(const struct sigaction *action, struct sigaction *old) {
    struct sigaction believed = programs_default;
    struct sigaction ours = {.sa_handler = on_term, .sa_flags = SA_RESTART};
    if (action && action->sa_handler == SIG_DFL) {
        programs_default = *action;
        action = &ours;
    }
    int result = real_sigaction(SIGTERM, action, old);
    if (result == 0 && old && old->sa_handler == on_term)
        *old = believed;
    return result;
}

sighandler_t staging_hide_handler(sighandler_t handler) {
    return handler == on_term ? SIG_DFL : handler;
}

/* The gaps double up to the interval, so that a short run has copies too. */
static void copy_if_due(void) {
    static int64_t due_ns;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns < due_ns)
        return;
    due_ns = now_ns + MIN(now_ns - recorder.started.monotonic_ns, recorder.settings.stage_interval);
    write_back(false);
}

__attribute__((constructor(START_STAGING))) static void at_load(void) {
    int saved_errno = errno;
    if (recorder_start() && recorder.staging && sampling_start()) {
        int error = poller_add_periodic(MIN(recorder.settings.stage_interval, SHORTEST_GAP_NS),
                                        copy_if_due);
        if (error)
            say("the profile gets no copy until this process ends: %s", error_text(-error));
        /* Without the wrappers, the program would see our handler. */
        struct sigaction first;
        STORE(guarding, wrappers_in_place() && getpid() != 1);
        if (guarding && real_sigaction(SIGTERM, NULL, &first) == 0 && first.sa_handler == SIG_DFL)
            staging_sigaction(&first, NULL);
    }
    errno = saved_errno;
}
