/* The ways in which a process starts others, becomes another, and ends. */
#include "scenario.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <takt/takt.h>
#include <unistd.h>

#define SELF program_invocation_name
#define WAY(name) (strcmp(arguments[0], name) == 0)

static void work(const char *name, int calls) {
    while (calls--) {
        takt_begin(name);
        takt_counter_add(takt_counter_get("n"), 1);
        takt_end(name);
    }
}

/* More paths than the start of the file has room for. */
static void grow(void) {
    for (int i = 0; i < 2000; i++) {
        char name[32];
        snprintf(name, sizeof name, "path %d", i);
        work(name, 1);
    }
}

static void await(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void child(void) {
    work("child", 2);
}

static pid_t split(void) {
#if __GLIBC_PREREQ(2, 34)
    if (WAY("_Fork"))
        return _Fork();
#endif
    return WAY("fork") ? fork() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static void forks(void) {
    TAKT_BEGIN("parent");
    work("shared", 3);
    pid_t pid = split();
    if (pid == 0) {
        CHECK(takt_counter_add(takt_counter_get("n"), 0) == 0);
        work("shared", 5);
        TAKT_END("parent");
        child();
        exit(0);
    }
    await(pid);
    work("shared", 4);
    TAKT_END("parent");
}

static void spawns(void) {
    TAKT_SCOPE("parent");
    char *command[] = {SELF, "child", NULL};
    char line[4096];
    snprintf(line, sizeof line, "'%s' child", SELF);
    if (WAY("system")) {
        CHECK(system(line) == 0);
    } else if (WAY("popen")) {
        FILE *pipe = popen(line, "r");
        CHECK(pipe && pclose(pipe) == 0);
    } else if (WAY("posix_spawn")) {
        pid_t pid;
        CHECK(posix_spawn(&pid, SELF, NULL, NULL, command, environ) == 0);
        await(pid);
    } else {
        pid_t pid = vfork();
        if (pid == 0) {
            execv(SELF, command);
            _exit(1);
        }
        await(pid);
    }
    work("after", 1);
    if (arguments[1])
        raise(SIGKILL);
}

static atomic_bool stopping;

/* takt_enable holds the lock of the recorder, even when it changes nothing. */
static void *keep_busy(void *unused) {
    while (!stopping) {
        takt_enable(true);
        work("busy", 1);
    }
    return unused;
}

static void forks_while_busy(void) {
    size_t size = (size_t)number_argument(1) << 20;
    static char *volatile memory;
    CHECK((memory = malloc(size)));
    memset(memory, 1, size);
    pthread_t threads[] = {start_thread(keep_busy, NULL), start_thread(keep_busy, NULL)};
    for (int i = 0; i < 40; i++) {
        pid_t pid = split();
        if (pid == 0) {
            child();
            _exit(0);
        }
        await(pid);
    }
    stopping = true;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void new_image(void) {
    CHECK(strcmp(arguments[0], "two words") == 0 && !arguments[1]);
    puts(getenv("GIVEN") ? "given" : "inherited");
    work("new", 2);
}

/* The forms that search PATH are given the bare name. */
static void execs(void) {
    work("old", 3);
    const char *bare = program_invocation_short_name;
    char *command[] = {SELF, "new_image", "two words", NULL};
    static char *given[4096] = {"GIVEN=1"};
    for (int i = 0; environ[i] && i < 4094; i++)
        given[i + 1] = environ[i];
    if (WAY("execl"))
        execl(SELF, SELF, command[1], command[2], (char *)NULL);
    if (WAY("execlp"))
        execlp(bare, SELF, command[1], command[2], (char *)NULL);
    if (WAY("execle"))
        execle(SELF, SELF, command[1], command[2], (char *)NULL, given);
    if (WAY("execv"))
        execv(SELF, command);
    if (WAY("execvp"))
        execvp(bare, command);
    if (WAY("execve"))
        execve(SELF, command, given);
    if (WAY("execvpe"))
        execvpe(bare, command, given);
    if (WAY("fexecve"))
        fexecve(open(SELF, O_RDONLY), command, given);
#if __GLIBC_PREREQ(2, 34)
    if (WAY("execveat"))
        execveat(AT_FDCWD, SELF, command, given, 0);
#endif
    exit(77);
}

static void exec_fails(void) {
    work("before", 1);
    CHECK(execl("./absent", "absent", (char *)NULL) == -1 && errno == ENOENT);
    work("after", 1);
    raise(SIGKILL);
}

static void ends(void) {
    work("done", 2);
    TAKT_SCOPE("outer");
    TAKT_SCOPE("inner");
    if (WAY("exit"))
        exit(7);
    if (WAY("_exit"))
        _exit(7);
    if (WAY("_Exit"))
        _Exit(7);
    quick_exit(7);
}

static pthread_barrier_t in_place;

static void *wait_in_region(void *unused) {
    pthread_setname_np(pthread_self(), "waiter");
    TAKT_SCOPE("waiting");
    pthread_barrier_wait(&in_place);
    for (;;)
        pause();
    return unused;
}

static void dies(void) {
    pthread_barrier_init(&in_place, NULL, 2);
    start_thread(wait_in_region, NULL);
    pthread_barrier_wait(&in_place);
    TAKT_SCOPE("outer");
    work("done", 1000);
    TAKT_SCOPE("inner");
    printf("%d\n", getpid());
    fflush(stdout);
    static volatile uintptr_t unmapped = 8;
    if (WAY("fault"))
        *(volatile int *)unmapped = 1;
    if (WAY("abort"))
        abort();
    for (;;)
        pause();
}

static void child_is_killed(void) {
    work("parent", 1);
    pid_t pid = fork();
    if (pid == 0) {
        TAKT_SCOPE("doomed");
        raise(SIGKILL);
    }
    CHECK(waitpid(pid, NULL, 0) == pid);
}

static void becomes_daemon(void) {
    work("parent", 1);
    CHECK(daemon(0, 1) == 0);
    child();
}

static void changes_folder(void) {
    if (arguments[0])
        work("before", 1);
    CHECK(chdir("/") == 0);
    grow();
    char line[4096];
    snprintf(line, sizeof line, "'%s' child", SELF);
    CHECK(system(line) == 0);
}

/* The program's own files take the numbers of those that it closed, stderr's among them. */
static void closes_descriptors(void) {
    work("before", 1);
    for (int fd = 0; fd < 1024; fd++)
        close(fd);
    for (int fd = 0; fd < 8; fd++)
        CHECK(open("own.txt", O_WRONLY | O_CREAT | O_APPEND, 0666) == fd);
    grow();
    takt_end("stray");
    CHECK(dup(0) == 8);
}

static void loses_profile(void) {
    work("before", 1);
    CHECK(rename(getenv("TAKT_OUTPUT"), "moved.takt") == 0);
    grow();
}

/* The kernel refuses both calls to a process that has a second thread. */
static void enters_namespaces(void) {
    CHECK(unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0);
    CHECK(setns(open("/proc/self/ns/mnt", O_RDONLY), CLONE_NEWNS) == 0);
    work("inside", 1);
    puts("entered");
    fflush(stdout);
    pause();
}

SCENARIOS(SCENARIO(enters_namespaces), SCENARIO(child), SCENARIO(forks), SCENARIO(spawns),
          SCENARIO(forks_while_busy), SCENARIO(new_image), SCENARIO(execs), SCENARIO(exec_fails),
          SCENARIO(ends), SCENARIO(dies), SCENARIO(child_is_killed), SCENARIO(becomes_daemon),
          SCENARIO(changes_folder), SCENARIO(closes_descriptors), SCENARIO(loses_profile))
