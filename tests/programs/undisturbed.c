/* What a program may rely on while takt records: its signals, its errno and its streams. */
#include "scenario.h"

#include <fenv.h>
#include <signal.h>
#include <sys/time.h>
#include <takt/takt.h>
#include <unistd.h>

static volatile sig_atomic_t handled;

static void on_alarm(int number) {
    (void)number;
    TAKT_SCOPE("handler");
    handled++;
}

/* Prints how many rounds it made, and how many signals it handled. */
static void interrupted(void) {
    takt_counter *counter = takt_counter_get("n");
    TAKT_SCOPE("main");
    CHECK(signal(SIGALRM, on_alarm) != SIG_ERR);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL) == 0);
    long rounds = 0;
    for (; handled < 1000; rounds++) {
        char name[16] = {(char)('a' + rounds % 26), (char)('a' + rounds / 26 % 26)};
        TAKT_SCOPE("round");
        takt_begin(name);
        CHECK(takt_counter_add(counter, 1) == rounds);
        takt_end(name);
    }
    signal(SIGALRM, SIG_IGN);
    printf("%ld %d\n", rounds, handled);
}

#define KEEPS_ERRNO(call) (errno = EDOM, (void)(call), CHECK(errno == EDOM))

static void *use_everything(void *unused) {
    for (int i = 0; i < 6000; i++) {
        char name[16];
        snprintf(name, sizeof name, "name %d", i / 3);
        KEEPS_ERRNO(takt_begin(name));
        KEEPS_ERRNO(takt_counter_add(takt_counter_get(name), 1));
        KEEPS_ERRNO(takt_context_enter(takt_context_get()));
        KEEPS_ERRNO(takt_context_leave());
        KEEPS_ERRNO(takt_end(name));
    }
    KEEPS_ERRNO(takt_end("stray"));
    KEEPS_ERRNO(takt_enable(false));
    KEEPS_ERRNO(takt_reset());
    KEEPS_ERRNO(takt_set_level(1));
    KEEPS_ERRNO(takt_enable(true));
    return unused;
}

static void state_kept(void) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    feclearexcept(FE_ALL_EXCEPT);
    use_everything(NULL);
    run_thread(use_everything, NULL);
    CHECK(!fetestexcept(FE_ALL_EXCEPT));
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    CHECK(sigismember(&blocked, SIGUSR1) && !sigismember(&blocked, SIGUSR2));
}

static void warns(void) {
    signal(SIGPIPE, SIG_DFL);
    takt_end("stray");
    TAKT_SCOPE("later");
}

static void sleeps(void) {
    TAKT_FUNCTION();
    CHECK(usleep(100000) == 0);
}

SCENARIOS(SCENARIO(interrupted), SCENARIO(state_kept), SCENARIO(warns), SCENARIO(sleeps))
