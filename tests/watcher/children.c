/* Children that are short, that cannot write, and that end in different ways. */
#include "scenario.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SELF program_invocation_name
#define WAY(index, name) (strcmp(arguments[index], name) == 0)

enum {
    NOBODY = 65534
};

static void compute(long microseconds) {
    static volatile unsigned long sink;
    for (clock_t end = clock() + microseconds; clock() < end;)
        for (int i = 0; i < 20000; i++)
            sink += (unsigned long)i;
}

static void work(void) {
    compute(number_argument(0));
}

static long nanoseconds(int who) {
    struct rusage usage;
    CHECK(getrusage(who, &usage) == 0);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static void await(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Prints the CPU time that the process has used so far, and leaves. */
static void tells(void) {
    work();
    printf("%ld\n", nanoseconds(RUSAGE_SELF));
    fflush(stdout);
    _exit(0);
}

static pid_t start(char way, char *microseconds) {
    char *command[] = {SELF, "tells", microseconds, NULL};
    pid_t pid;
    if (way == 's') {
        CHECK(posix_spawn(&pid, SELF, NULL, NULL, command, environ) == 0);
    } else if (way == 'v') {
        if ((pid = vfork()) == 0) {
            execv(SELF, command);
            _exit(1);
        }
    } else if ((pid = fork()) == 0) {
        arguments = command + 2;
        if (way == 'f')
            tells();
        work();
        execv("./absent", command);
        execv(SELF, command);
        _exit(1);
    }
    return pid;
}

/* Each argument is a letter for fork, exec, vfork or spawn, and then a length of work. */
static void starts(void) {
    for (char **word = arguments; *word; word++)
        await(start(**word, *word + 1));
    printf("%ld\n%ld\n", nanoseconds(RUSAGE_SELF),
           nanoseconds(RUSAGE_SELF) + nanoseconds(RUSAGE_CHILDREN));
}

/* Nearly all of each child's time goes into execvp's search, so its first sample falls there. */
static void searches_long(void) {
    static char path[1 << 16];
    char *end = path;
    for (int i = 0; i < 5000; i++)
        end = stpcpy(end, "/absent/a:");
    stpcpy(end, "/bin:/usr/bin");
    CHECK(setenv("PATH", path, 1) == 0);
    for (int i = 0; i < 10; i++) {
        pid_t pid = fork();
        if (pid == 0)
            _exit(execlp("true", "true", (char *)NULL));
        await(pid);
    }
}

static void leaves_orphans(void) {
    pid_t parent = getpid();
    for (int i = 0; i < 5; i++)
        if (fork() == 0) {
            while (getppid() == parent)
                usleep(1000);
            _exit(0);
        }
}

/* Behind the back of takt, which keeps its signal open. */
static void mask_samples(int how) {
    enum {
        SAMPLE_SIGNAL = 32
    };
    CHECK(syscall(SYS_rt_sigprocmask, how, &(unsigned long){1UL << (SAMPLE_SIGNAL - 1)}, NULL, 8) ==
          0);
}

/* An early sample would make the child's file while that is still possible. */
static void cannot_write(void) {
    mask_samples(SIG_BLOCK);
    pid_t pid = fork();
    if (pid == 0) {
        if (WAY(0, "setuid") || WAY(0, "setuid, exec"))
            CHECK(setuid(NOBODY) == 0);
        if (WAY(0, "chroot"))
            CHECK(chroot(".") == 0);
        if (WAY(0, "file size"))
            CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0);
        if (WAY(0, "moved folder"))
            CHECK(rename(getenv("TAKT_OUTPUT"), "moved") == 0);
        mask_samples(SIG_UNBLOCK);
        if (WAY(0, "setuid, exec"))
            execl("/bin/true", "true", (char *)NULL);
        compute(150000);
        if (WAY(0, "moved folder"))
            CHECK(rename("moved", getenv("TAKT_OUTPUT")) == 0);
        _exit(0);
    }
    await(pid);
}

static void crash(int number) {
    (void)number;
    abort();
}

static void reap(pid_t pid) {
    siginfo_t info;
    if (WAY(2, "wait"))
        CHECK(wait(NULL) == pid);
    else if (WAY(2, "wait3"))
        CHECK(wait3(NULL, 0, NULL) == pid);
    else if (WAY(2, "wait4"))
        CHECK(wait4(pid, NULL, 0, NULL) == pid);
    else if (WAY(2, "waitpid"))
        CHECK(waitpid(pid, NULL, 0) == pid);
    else
        CHECK(waitid(P_PID, (id_t)pid, &info, WEXITED | (WAY(2, "never") ? WNOWAIT : 0)) == 0);
}

/* The arguments are how the worker ends, how long it works first, and how it is waited for. */
static void has_worker(void) {
    int ready[2];
    CHECK(pipe(ready) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        CHECK(setpgid(0, 0) == 0);
        compute(number_argument(1));
        if (WAY(0, "crashes when told"))
            signal(SIGTERM, crash);
        if (WAY(0, "survives, then outside"))
            signal(SIGTERM, SIG_IGN);
        /* A kill must not come while a first sample is making the file. */
        mask_samples(SIG_BLOCK);
        printf("%d %ld\n", getpid(), nanoseconds(RUSAGE_SELF));
        fflush(stdout);
        if (WAY(0, "crashes"))
            abort();
        CHECK(write(ready[1], "", 1) == 1);
        if (WAY(0, "broken pipe")) {
            signal(SIGPIPE, SIG_DFL);
            CHECK(pipe(ready) == 0 && close(ready[0]) == 0 && write(ready[1], "", 1) == 1);
        }
        for (;;)
            pause();
    }
    close(ready[1]);
    CHECK(read(ready[0], &(char){0}, 1) >= 0);
    if (WAY(0, "terminated") || WAY(0, "crashes when told") || WAY(0, "survives, then outside"))
        CHECK(kill(pid, SIGTERM) == 0);
    if (WAY(0, "killed"))
        CHECK(kill(pid, SIGKILL) == 0);
    if (WAY(0, "group"))
        CHECK(killpg(pid, SIGTERM) == 0);
    if (WAY(0, "outside, then killed")) {
        CHECK(waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0);
        CHECK(kill(pid, SIGKILL) == 0);
    }
    reap(pid);
}

static pid_t worker;
static char *volatile handlers_frame;

static void end_worker(int number) {
    (void)number;
    handlers_frame = __builtin_frame_address(0);
    if (worker)
        CHECK(kill(worker, SIGKILL) == 0 && waitpid(worker, NULL, 0) == worker);
}

/* A process with no file yet ends its worker in a handler that has 2 KiB of stack left. */
static void has_tight_handler(void) {
    enum {
        ROOM = 1 << 16
    };
    pid_t pid = fork();
    if (pid) {
        await(pid);
        return;
    }
    char *guard = mmap(NULL, (size_t)2 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *base = guard + ROOM;
    CHECK(mprotect(base, ROOM, PROT_READ | PROT_WRITE) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = base, .ss_size = ROOM}, NULL) == 0);
    struct sigaction action = {.sa_handler = end_worker, .sa_flags = SA_ONSTACK};
    sigfillset(&action.sa_mask);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
    size_t tight = (size_t)(base + ROOM - handlers_frame) + 2048;
    CHECK(sigaltstack(&(stack_t){.ss_sp = base, .ss_size = tight}, NULL) == 0);
    if ((worker = fork()) == 0)
        for (;;)
            pause();
    CHECK(raise(SIGUSR1) == 0);
    _exit(0);
}

SCENARIOS(SCENARIO(searches_long), SCENARIO(has_tight_handler), SCENARIO(work), SCENARIO(tells),
          SCENARIO(starts), SCENARIO(leaves_orphans), SCENARIO(cannot_write), SCENARIO(has_worker))
