/* Programs that rely on their signals, and on cancellation. */
#include "bystander.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

static void sleep_through_sigurg(void) {
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 20; i++)
            CHECK(kill(parent, SIGURG) == 0 && usleep(2000) == 0);
        _exit(0);
    }
    int status = -1;
    while (waitpid(child, &status, WNOHANG) == 0)
        CHECK(usleep(20000) == 0);
    CHECK(status == 0);
}

static void is_sent_ignored_signals(void) {
    work(50);
    sleep_through_sigurg();
    CHECK(signal(SIGURG, SIG_IGN) == SIG_DFL);
    sleep_through_sigurg();
    work(100);
}

static void never_called(int number) {
    CHECK(!number);
}

static void handles_every_signal(void) {
    extern sighandler_t old_way(int, sighandler_t) __asm__("sigset");
    for (int number = 1; number <= SIGRTMAX; number++)
        old_way(number, never_called);
    work(75);
    for (int number = 1; number <= SIGRTMAX; number++)
        sysv_signal(number, SIG_DFL);
    work(75);
}

static void print_signal_state(void) {
    sigset_t blocked;
    sigset_t pending;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigpending(&pending) == 0);
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0)
            printf("%d: %d %d %d\n", number, action.sa_handler == SIG_IGN,
                   sigismember(&blocked, number), sigismember(&pending, number));
    }
}

static void passes_signal_state_on(void) {
    sigset_t all;
    CHECK(sigfillset(&all) == 0 && sigprocmask(SIG_SETMASK, &all, NULL) == 0);
    CHECK(signal(SIGURG, SIG_IGN) != SIG_ERR && signal(SIGPROF, SIG_IGN) != SIG_ERR);
    work(150);
    execl("/proc/self/exe", "bystander", "print_signal_state", NULL);
    CHECK(!"exec");
}

/* As Chromium does between fork and exec. */
static void resets_every_signal(void) {
    work(150);
    for (long number = 1; number <= 64; number++)
        syscall(SYS_rt_sigaction, number, (long[4]){0}, NULL, 8);
    work(50);
}

static atomic_int cleaned;

static void clean_up(void *unused) {
    (void)unused;
    cleaned++;
}

static void *spin_until_cancelled(void *started) {
    pthread_cleanup_push(clean_up, NULL);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); /* NOLINT(cert-pos47-c) */
    for (*(atomic_int *)started = 1;;)
        STAY();
    pthread_cleanup_pop(0);
    return NULL;
}

static void *sleep_until_cancelled(void *started) {
    pthread_cleanup_push(clean_up, NULL);
    for (*(atomic_int *)started = 1;; usleep(100))
        work(1);
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancels_threads(void) {
    for (int i = 0; i < 100; i++) {
        atomic_int started = 0;
        void *result;
        pthread_t thread =
            start_thread(i % 4 ? spin_until_cancelled : sleep_until_cancelled, &started);
        while (!started)
            sched_yield();
        usleep((unsigned)random() % 12000);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED && cleaned == i + 1);
    }
    work(150);
}

static volatile sig_atomic_t terminations;

static void count_termination(int number) {
    (void)number;
    terminations = terminations + 1;
}

/* Answers each line with how many SIGTERMs have come. An argument gives it its own group. */
static void counts_terminations(void) {
    CHECK(signal(SIGTERM, count_termination) != SIG_ERR);
    CHECK(!arguments[0] || setpgid(0, 0) == 0);
    do
        CHECK(printf("%d\n", terminations) > 0 && fflush(stdout) == 0);
    while (getchar() == '\n');
}

SCENARIOS(SCENARIO(is_sent_ignored_signals), SCENARIO(handles_every_signal),
          SCENARIO(print_signal_state), SCENARIO(passes_signal_state_on),
          SCENARIO(resets_every_signal), SCENARIO(cancels_threads), SCENARIO(counts_terminations))
