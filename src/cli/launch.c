#include "cli/launch.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t watched;
static sigset_t first_mask;

void launch_warm_up(void) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = 1,
                                         .exclude_kernel = 1};
    syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

pid_t launch_start(struct job *job, char **command) {
    static const int unwatched[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigfillset(&watched);
    for (size_t i = 0; i < COUNT_OF(unwatched); i++)
        sigdelset(&watched, unwatched[i]);
    struct sigaction first_action;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &first_action);
    sigprocmask(SIG_BLOCK, &watched, &first_mask);

    int report[2];
    pid_t child = pipe2(report, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        job_fail(job, errno, "cannot start a process: %s", error_text(errno));
    int error = 0;
    if (child == 0) {
        sigaction(SIGCHLD, &first_action, NULL);
        sigprocmask(SIG_SETMASK, &first_mask, NULL);
        execvp(command[0], command);
        error = errno;
        write_all(report[1], &error, sizeof error);
        _exit(127);
    }
    close(report[1]);
    bool failed = read(report[0], &error, sizeof error) == sizeof error;
    close(report[0]);
    if (failed)
        launch_wait(child);
    return failed ? -error : child;
}

/* The terminal signals its whole foreground group, so the command has had those already. A hangup
 * goes to the session's leader alone. */
static bool should_pass_on(const siginfo_t *info, pid_t child) {
    if (info->si_code > 0)
        return info->si_signo == SIGALRM || (info->si_signo == SIGHUP && getsid(0) == getpid());
    return info->si_signo != SIGCHLD && info->si_pid != child;
}

int launch_wait(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(&watched, &info) > 0 && should_pass_on(&info, child))
            kill(child, info.si_signo);
    }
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
    /* A core dump of ours would replace the command's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(number);
    return 128 + number;
}
