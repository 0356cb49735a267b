/* Processes that stand for a job's ranks, with no MPI. */
#include "scenario.h"

#include <signal.h>
#include <sys/wait.h>
#include <takt/takt.h>
#include <unistd.h>

static void calls_of(const char *name, long count) {
    while (count-- > 0) {
        takt_begin(name);
        takt_end(name);
    }
}

/* Its calls need the file to grow. */
static void many_paths(void) {
    for (int i = 0; i < 1000; i++) {
        char name[32];
        snprintf(name, sizeof name, "path %d", i);
        calls_of(name, 1);
    }
}

static void calls(void) {
    calls_of("work", number_argument(0));
}

static void wait_for_input(void) {
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    while (getchar() != EOF)
        continue;
}

static void waits(void) {
    many_paths();
    TAKT_SCOPE("waiting");
    wait_for_input();
}

static void is_killed(void) {
    many_paths();
    raise(SIGKILL);
}

static void on_term(int number) {
    calls_of("handler", 1);
    if (strcmp(*arguments, "exits") == 0)
        _exit(9);
    CHECK(signal(number, SIG_DFL) == on_term);
    raise(number);
}

/* Checks that it is shown the default action, then treats SIGTERM as the argument says. */
static void terminates(void) {
    struct sigaction old;
    CHECK(sigaction(SIGTERM, NULL, &old) == 0 && old.sa_handler == SIG_DFL);
    CHECK(signal(SIGTERM, SIG_IGN) == SIG_DFL && raise(SIGTERM) == 0);
    struct sigaction ignoring;
    CHECK(sigaction(SIGTERM, &old, &ignoring) == 0 && ignoring.sa_handler == SIG_IGN);
    CHECK(signal(SIGTERM, SIG_DFL) == SIG_DFL);
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    bool collects = strcmp(*arguments, "collects") == 0;
    if (collects)
        sigprocmask(SIG_BLOCK, &term, NULL);
    else if (strcmp(*arguments, "default") != 0)
        signal(SIGTERM, on_term);
    many_paths();
    kill(getpid(), SIGTERM);
    CHECK(collects && sigwaitinfo(&term, NULL) == SIGTERM);
}

/* Forks, fails to exec, and then becomes the "calls" scenario. */
static void multiplies(void) {
    calls_of("before", 1);
    pid_t child = fork();
    if (!child) {
        calls_of("child", 1);
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
    execl("/no/such/program", "none", NULL);
    many_paths();
    execl("/proc/self/exe", "job_cases", "calls", "2", NULL);
    CHECK(false);
}

/* Touches as many mebibytes as the argument says, gives them back, and may then be killed. */
static void swells(void) {
    calls_of("before", 1);
    size_t size = (size_t)number_argument(0) << 20;
    volatile char *memory = malloc(size);
    for (size_t at = 0; at < size; at += 1024)
        memory[at] = 1;
    free((char *)memory);
    usleep(20000);
    if (arguments[1])
        is_killed();
}

SCENARIOS(SCENARIO(calls), SCENARIO(waits), SCENARIO(is_killed), SCENARIO(terminates),
          SCENARIO(multiplies), SCENARIO(swells))
