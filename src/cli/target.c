#include "cli/target.h"

#include "base/digits.h"
#include "base/os/proc.h"
#include "base/system.h"
#include "cli/run/launch.h"
#include "cli/run/secrets.h"
#include "store/files/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_COMMAND = 16384,
    CHECK_NS = 20000000, /* How soon the process's end is noticed. */
};

static long setting_in(const char *path) {
    char text[32];
    read_text_file(path, text, sizeof text);
    return strtol(text, NULL, 10);
}

static long status_field(int32_t pid, const char *name) {
    char path[PROC_PATH_SIZE];
    char text[2048];
    read_text_file(proc_path(path, pid, "/status"), text, sizeof text);
    const char *line = strstr(text, name);
    return line ? strtol(line + strlen(name), NULL, 10) : -1;
}

/* Returns why its memory cannot be read, if its samples can still be had. Otherwise NULL. */
static const char *check_access(struct arena *arena, int32_t pid) {
    char path[PROC_PATH_SIZE];
    int fd = open(proc_path(path, pid, "/mem"), O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        close(fd);
        return NULL;
    }
    if (errno != EACCES && errno != EPERM)
        arena_fail(arena, errno, "process %d has ended, or is a thread of the kernel", pid);
    struct stat status;
    long owner = status_field(pid, "\nUid:");
    if (owner != (long)geteuid())
        arena_fail(
            arena, EPERM,
            "process %d belongs to user %ld: run takt as that user, or as root with CAP_SYS_PTRACE",
            pid, owner);
    if (stat(path, &status) == 0 && status.st_uid != geteuid())
        arena_fail(arena, EPERM,
                   "process %d is not dumpable, as it is setuid or has set PR_SET_DUMPABLE to 0: "
                   "run takt as root",
                   pid);
    long scope = setting_in("/proc/sys/kernel/yama/ptrace_scope");
    if (scope <= 0)
        arena_fail(arena, EPERM,
                   "process %d has more privileges than takt, or a security module or a container "
                   "hides it: run takt as root, with CAP_SYS_PTRACE",
                   pid);
    return arena_format(
        arena, "kernel.yama.ptrace_scope is %ld; %sstart the program with 'takt run'", scope,
        scope < 3 ? "run takt as root, have root run 'sysctl kernel.yama.ptrace_scope=0', or "
                  : "");
}

static void explain_no_events(void) {
    long level = setting_in("/proc/sys/kernel/perf_event_paranoid");
    fputs("takt: running threads will have Python's frames at most, since ", stderr);
    if (level > 2)
        fprintf(stderr,
                "kernel.perf_event_paranoid is %ld; have root run 'sysctl "
                "kernel.perf_event_paranoid=2'",
                level);
    else
        fputs("a seccomp filter or the kernel refuses perf_event_open; allow that call in the "
              "container",
              stderr);
    fputs(", or start the program with 'takt run'\n", stderr);
}

static void read_command(struct arena *arena, int32_t pid, struct run_header *run) {
    char path[PROC_PATH_SIZE];
    char *text = arena_alloc(arena, LONGEST_COMMAND + 1, 1);
    int fd = open(proc_path(path, pid, "/cmdline"), O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, LONGEST_COMMAND);
    if (fd >= 0)
        close(fd);
    while (size > 0 && !text[size - 1])
        size--;
    if (size <= 0)
        arena_fail(arena, ESRCH, "process %d has ended, or is a thread of the kernel", pid);
    ARRAY(char *) words = {0};
    for (char *word = text; word < text + size; word += strlen(word) + 1)
        *ARRAY_PUSH(arena, words) = word;
    *ARRAY_PUSH(arena, words) = NULL;
    secrets_mask_command(arena, words.items, run->command, sizeof run->command);
}

struct target_process target_open(struct arena *arena, const char *word,
                                  const struct settings *settings, bool needs_memory) {
    word += strspn(word, " \t");
    size_t digits = strspn(word, "0123456789");
    if (!digits || digits > 9 || word[digits + strspn(word + digits, " \t\r\n")])
        arena_fail(arena, EINVAL, "'%s' is not one process id; 'pgrep -a NAME' lists a program's",
                   arena_quote(arena, word));
    int32_t pid = (int32_t)digits_read(word);
    struct target_process target = {.run = {.start = file_start_of(RUN_MAGIC, sizeof target.run),
                                            .supervised = true,
                                            .clock = CLOCK_KIND_MONOTONIC}};
    if (!pid || !identity_of(pid, &target.identity))
        arena_fail(arena, ESRCH, "there is no process %d on this machine%s", pid,
                   pid && kill(pid, 0) != 0 && errno == EPERM
                       ? " that /proc shows to this user (hidepid): run takt as its owner"
                       : "");
    long process = status_field(pid, "\nTgid:");
    if (process > 0 && process != pid)
        arena_fail(arena, EINVAL, "%d is a thread: name its process, %ld", pid, process);
    const char *refusal = check_access(arena, pid);
    read_command(arena, pid, &target.run);
    target.has_events = launch_try_events(settings);
    if (refusal && (needs_memory || !target.has_events))
        arena_fail(arena, EPERM, "cannot read process %d: %s", pid, refusal);
    if (refusal)
        fprintf(stderr, "takt: blocked threads and Python will have no stacks, since %s\n",
                refusal);
    if (!target.has_events)
        explain_no_events();
    identity_of(getpid(), &target.run.owner);
    target.run.began = clock_anchor(CLOCK_KIND_MONOTONIC);
    return target;
}

struct watcher *target_watch(struct arena *arena, const struct target_process *target,
                             const char *folder, const struct settings *settings,
                             int64_t duration_ns) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, WATCHER_SIGNAL};
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    signal(WATCHER_SIGNAL, SIG_IGN); /* For those that come afterwards. */
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_BLOCK, &signals, &before);
    struct watcher *watcher =
        watcher_attach(folder, settings, target->identity.pid, target->has_events);
    if (!watcher)
        arena_fail(arena, ENOMEM, "out of memory");
    if (!duration_ns) {
        watcher_step(watcher);
        fprintf(stderr,
                "takt: attached to process %d; Ctrl-C ends the profile and leaves it running\n",
                target->identity.pid);
    }
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t end_ns = duration_ns ? now_ns + MIN(duration_ns, INT64_MAX - now_ns) : INT64_MAX;
    for (int64_t checked_ns = now_ns; now_ns < end_ns; now_ns = clock_ns(CLOCK_MONOTONIC)) {
        int64_t step_ns = watcher_step(watcher);
        int64_t wait_ns = MIN(MIN(step_ns, CHECK_NS), end_ns - now_ns);
        int number = sigtimedwait(&signals, NULL, &(struct timespec){0, wait_ns});
        if (number == WATCHER_SIGNAL)
            watcher_drain(watcher);
        else if (number > 0)
            break;
        if (now_ns - checked_ns < CHECK_NS)
            continue;
        if (!identity_alive(&target->identity))
            break;
        checked_ns = now_ns;
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return watcher;
}
