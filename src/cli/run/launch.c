#include "cli/run/launch.h"

#include "base/digits.h"
#include "base/os/proc.h"
#include "base/system.h"
#include "cli/run/signal_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t watched;
static sigset_t first_mask;

/* A core dump of ours would replace the command's. */
static void forbid_core_dump(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
}

/* The first perf event on a machine makes the kernel patch its own code, which takes milliseconds.
 * Holding one open keeps that wait out of the command's regions. */
static bool open_event(void) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = 1,
                                         .exclude_kernel = 1};
    return syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) >= 0;
}

/* The answer comes through a pipe, as takt may have been started with SIGCHLD ignored. */
static bool child_can_open_event(void) {
    int answer[2];
    if (pipe2(answer, O_CLOEXEC) != 0)
        return false;
    pid_t child = fork();
    bool can = true;
    if (child == 0) {
        forbid_core_dump();
        _exit(open_event() && write_all(answer[1], &can, sizeof can));
    }
    close(answer[1]);
    can = read(answer[0], &can, sizeof can) == sizeof can;
    close(answer[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return can;
}

bool launch_try_events(const struct settings *settings) {
    if (settings->sample == SAMPLE_OFF || settings->sampler == SAMPLER_TIMER)
        return false;
    char count[16];
    long filters = proc_unknown_filters();
    if (filters && !child_can_open_event())
        return false;
    digits_put(count, (uint32_t)filters);
    if (filters)
        setenv(TRIED_FILTERS_VARIABLE, count, 1);
    return open_event();
}

pid_t launch_start(struct arena *arena, char **command) {
    static const int unwatched[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigfillset(&watched);
    for (size_t i = 0; i < COUNT_OF(unwatched); i++)
        sigdelset(&watched, unwatched[i]);
    struct sigaction first_action;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &first_action);
    sigprocmask(SIG_BLOCK, &watched, &first_mask);

    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (child < 0)
        arena_fail(arena, errno, "cannot start a process: %s", error_text(errno));
    int error = 0;
    if (child == 0) {
        close(ends[0]);
        if (read(ends[1], &error, sizeof error) != sizeof error)
            _exit(127);
        sigaction(SIGCHLD, &first_action, NULL);
        sigprocmask(SIG_SETMASK, &first_mask, NULL);
        execvp(command[0], command);
        error = errno;
        write_all(ends[1], &error, sizeof error);
        _exit(127);
    }
    close(ends[1]);
    /* The probe starts after the fork, or it could have a signal that the command has missed. The
     * command waits for it, or a signal that the probe has missed would reach the command twice. */
    signal_probe_start();
    send(ends[0], &error, sizeof error, MSG_NOSIGNAL);
    bool failed = read(ends[0], &error, sizeof error) == sizeof error;
    close(ends[0]);
    if (failed)
        launch_wait(child, NULL);
    return failed ? -error : child;
}

/* The kernel's own signals, such as the terminal's, go to the process group, except for an alarm
 * and for a hangup to the session's leader. */
static void pass_on(const siginfo_t *info, pid_t child) {
    int number = info->si_signo;
    if (number == SIGCHLD)
        return;
    bool from_kernel = info->si_code > 0;
    bool to_group = signal_probe_has_too(info) || (from_kernel && number != SIGALRM &&
                                                   (number != SIGHUP || getsid(0) != getpid()));
    if (!from_kernel && info->si_pid == child)
        return;
    /* Without takt, the command would have led the group, and so could not have left it. */
    if (to_group && getpgid(child) == child && getpgrp() == getpid())
        kill(-child, number);
    else if (!to_group || (getpgid(child) != getpgrp() && !from_kernel))
        kill(child, number);
}

int launch_wait(pid_t child, struct watcher *watcher) {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int64_t wait_ns = watcher ? watcher_step(watcher) : 0;
        siginfo_t info;
        if (sigtimedwait(&watched, &info,
                         watcher ? &(struct timespec){wait_ns / 1000000000, wait_ns % 1000000000}
                                 : NULL) > 0)
            pass_on(&info, child);
    }
    if (watcher)
        watcher_stop(watcher);
    signal_probe_stop();
    /* What was meant for the command must not cost us the report. */
    while (sigtimedwait(&watched, NULL, &(struct timespec){0}) > 0)
        continue;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &first_mask, NULL);
    return status;
}

int launch_end_alike(int wait_status) {
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    forbid_core_dump();
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(number);
    return 128 + number;
}
