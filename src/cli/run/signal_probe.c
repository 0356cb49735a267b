#include "cli/run/signal_probe.h"

#include "base/compiler.h"
#include "base/os/proc.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* A batch system may signal the processes of a job one by one. */
    SENDER_PATIENCE_NS = 20000000,
    ANSWER_PATIENCE_MS = 2000,
    MEMORY_MS = 1000,
};

static pid_t child = -1;
static int channel = -1;

static bool blank_word(char *word, void *next) {
    size_t size = strlen(word) + 1;
    *(char **)next = (char *)memset(*(char **)next, 0, size) + size;
    return false;
}

/* `pkill takt` must not find it, or the signal would seem to have gone to the command as well. */
static void take_other_name(void) {
    char *next = program_invocation_name;
    prctl(PR_SET_NAME, "signal-probe");
    scan_file("/proc/self/cmdline", 0, blank_word, &next);
}

/* Meanwhile it forgets signals that takt does not ask about, such as those sent to its children. */
static bool read_question(int fd, int signal_fd, siginfo_t *asked) {
    struct pollfd sources[] = {{fd, POLLIN, 0}, {signal_fd, POLLIN, 0}};
    struct signalfd_siginfo stale;
    while (poll(sources, 2, -1) > 0 && poll(sources, 1, MEMORY_MS) == 0)
        while (read(signal_fd, &stale, sizeof stale) > 0)
            continue;
    return read(fd, asked, sizeof *asked) == sizeof *asked;
}

static _Noreturn void serve(int fd) {
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    take_other_name();
    send(fd, &(bool){true}, sizeof(bool), MSG_NOSIGNAL);
    siginfo_t asked;
    for (int signal_fd = signalfd(-1, &signals, SFD_NONBLOCK);
         read_question(fd, signal_fd, &asked);) {
        siginfo_t own;
        sigemptyset(&signals);
        sigaddset(&signals, asked.si_signo);
        bool has = sigtimedwait(&signals, &own, &(struct timespec){0, SENDER_PATIENCE_NS}) > 0 &&
                   own.si_pid == asked.si_pid;
        send(fd, &has, sizeof has, MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool read_answer(void) {
    bool answer = false;
    if (poll(&(struct pollfd){channel, POLLIN, 0}, 1, ANSWER_PATIENCE_MS) != 1 ||
        read(channel, &answer, sizeof answer) != sizeof answer)
        signal_probe_stop();
    return answer;
}

void signal_probe_start(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    child = fork();
    close(ends[child == 0 ? 1 : 0]);
    if (child == 0)
        serve(ends[0]);
    channel = ends[1];
    read_answer();
}

static bool ask(const siginfo_t *info) {
    return channel >= 0 && send(channel, info, sizeof *info, MSG_NOSIGNAL) > 0 && read_answer();
}

bool signal_probe_has_too(const siginfo_t *info) {
    if (!ask(info))
        return false;
    /* If another has come meanwhile, the child may have had the two as one. */
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, info->si_signo);
    siginfo_t later;
    while (info->si_signo < SIGRTMIN && sigtimedwait(&one, &later, &(struct timespec){0}) > 0)
        ask(&later);
    return true;
}

void signal_probe_stop(void) {
    if (channel >= 0)
        close(channel);
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    child = channel = -1;
}
