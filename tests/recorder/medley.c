/* Threads that each take a seeded series of steps, and print what they saw. A profiler must not
 * change a line of that.
 *
 *     medley run SEED STEPS */
#include "fiber.h"
#include "sample_burn.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS = 4,
    SIGNAL_STACK = 1 << 16
};

struct player {
    unsigned seed;
    FILE *log;
    char *text;
    size_t size;
    char *signal_stack;
};

static _Thread_local struct player *me;
static pthread_mutex_t descriptors = PTHREAD_MUTEX_INITIALIZER; /* Whoever has it may open any. */
static int data_file;
static void (*begin_region)(const char *);
static void (*end_region)(const char *);

static unsigned below(unsigned limit) {
    return (unsigned)rand_r(&me->seed) % limit;
}

APART static void compute_for(long ms) {
    BURN(ms);
}

static long compute(void) {
    errno = EDOM;
    compute_for(below(12));
    return errno;
}

static long mark_regions(void) {
    unsigned first = below(1000000);
    for (unsigned i = 0; begin_region && i < 100; i++) {
        char name[16];
        snprintf(name, sizeof name, "%u", first + i);
        begin_region(name);
        end_region(name);
    }
    return 0;
}

static long reuse_descriptors(void) {
    long seen = 0;
    pthread_mutex_lock(&descriptors);
    for (int i = 0; i < 200; i++) {
        int lowest = dup(0);
        seen += lowest + dup2(data_file, 4) + fcntl(5, F_GETFD);
        sched_yield();
        seen += close(lowest) + close(4) + lseek(data_file, 0, SEEK_END);
    }
    pthread_mutex_unlock(&descriptors);
    return seen;
}

static long run_fiber(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(below(2) ? SIG_BLOCK : SIG_UNBLOCK, &all, &before);
    bool untouched = fiber_leaves_its_neighbours_alone((int)below(10000000));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return untouched;
}

struct victim {
    atomic_int started;
    bool asynchronous;
    int cleanings;
};

static void clean(void *victim) {
    ((struct victim *)victim)->cleanings++;
}

static void *be_cancelled(void *data) {
    struct victim *victim = data;
    pthread_cleanup_push(clean, victim);
    if (victim->asynchronous)
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); /* NOLINT(cert-pos47-c) */
    for (victim->started = 1;; fiber_count(100000))
        if (!victim->asynchronous)
            usleep(50);
    pthread_cleanup_pop(0);
    return NULL;
}

static long cancel_thread(void) {
    struct victim victim = {.asynchronous = below(3)};
    void *result = NULL;
    pthread_t thread = start_thread(be_cancelled, &victim);
    while (!victim.started)
        sched_yield();
    usleep(below(15000));
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    return 10 * victim.cleanings + (result == PTHREAD_CANCELED);
}

static long status_of(pid_t child) {
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

/* A new image, whose exit status sums up the state of its signals. */
static void tell_signals(void) {
    sigset_t blocked;
    unsigned sum = 0;
    compute_for(number_argument(0));
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        sum = sum * 5 + 2 * (action.sa_handler == SIG_IGN) + (sigismember(&blocked, number) == 1);
    }
    exit((int)(sum % 251));
}

static long fork_child(void) {
    char ms[] = {(char)('0' + below(10)), 0};
    unsigned way = below(4);
    int number = below(2) ? SIGURG : SIGPROF;
    pid_t child = fork();
    if (child != 0)
        return status_of(child);
    compute_for(below(14));
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    if (way == 0)
        _exit(fiber_leaves_its_neighbours_alone(5000000));
    if (way == 1)
        signal(number, SIG_IGN);
    if (way == 2)
        sigprocmask(SIG_BLOCK, &one, NULL);
    execl("/proc/self/exe", "medley", "tell_signals", ms, NULL);
    _exit(255);
}

static long spawn_child(void) {
    pid_t child = -1;
    char *words[] = {"medley", "tell_signals", below(2) ? "0" : "6", NULL};
    CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, words, environ) == 0);
    return status_of(child);
}

static long fail_to_exec(void) {
    execl("/", "nothing", NULL);
    return errno;
}

static _Thread_local volatile long handled;

static void on_signal(int number) {
    char *frame = __builtin_frame_address(0);
    compute_for(3);
    handled = 10 * number + (frame > me->signal_stack && frame < me->signal_stack + SIGNAL_STACK);
}

static long take_signal(void) {
    stack_t stack = {me->signal_stack, below(2) ? SS_DISABLE : 0, SIGNAL_STACK};
    stack_t before;
    CHECK(sigaltstack(&stack, &before) == 0);
    handled = 0;
    CHECK(raise(below(2) ? SIGUSR1 : SIGUSR2) == 0);
    return 10 * handled + before.ss_flags;
}

static long send_ignored_signal(void) {
    return kill(getpid(), SIGURG);
}

static long sleep_briefly(void) {
    return 10L * usleep(below(3000)) + poll(NULL, 0, (int)below(3));
}

static long load_library(void) {
    pthread_mutex_lock(&descriptors);
    void *library = dlopen("libresolv.so.2", RTLD_NOW);
    long result = library ? dlclose(library) : -1;
    pthread_mutex_unlock(&descriptors);
    return result;
}

#define STEP(name)                                                                                 \
    { #name, name }

static void *play(void *player) {
    static const struct {
        const char *name;
        long (*take)(void);
    } steps[] = {STEP(compute),      STEP(mark_regions),        STEP(reuse_descriptors),
                 STEP(run_fiber),    STEP(cancel_thread),       STEP(fork_child),
                 STEP(spawn_child),  STEP(fail_to_exec),        STEP(take_signal),
                 STEP(load_library), STEP(send_ignored_signal), STEP(sleep_briefly)};
    me = player;
    for (long left = number_argument(1); left > 0; left--) {
        unsigned chosen = below(sizeof steps / sizeof *steps);
        fprintf(me->log, "%s %ld\n", steps[chosen].name, steps[chosen].take());
    }
    return NULL;
}

/* libc opens files of its own the first time that it cancels. */
static void warm_up(struct player *player) {
    me = player;
    cancel_thread();
}

static void run(void) {
    static struct player players[THREADS];
    pthread_t threads[THREADS];
    *(void **)&begin_region = dlsym(RTLD_DEFAULT, "takt_begin");
    *(void **)&end_region = dlsym(RTLD_DEFAULT, "takt_end");
    int fd = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(write(fd, "mine", 4) == 4 && (data_file = dup2(fd, 40)) == 40 && close(fd) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal}, NULL);
    for (int i = 0; i < THREADS; i++) {
        struct player *player = &players[i];
        player->seed = (unsigned)(number_argument(0) * THREADS + i);
        player->log = open_memstream(&player->text, &player->size);
        player->signal_stack = guarded(SIGNAL_STACK);
    }
    warm_up(&players[0]);
    for (int i = 1; i < THREADS; i++)
        threads[i] = start_thread(play, &players[i]);
    play(&players[0]);
    for (int i = 0; i < THREADS; i++) {
        CHECK((i == 0 || pthread_join(threads[i], NULL) == 0) && fclose(players[i].log) == 0);
        printf("thread %d\n%s", i, players[i].text);
    }
}

SCENARIOS(SCENARIO(run), SCENARIO(tell_signals))
