/* Spends a known time in each state, and prints what its own clocks have measured. */
#include "sample_burn.h"
#include "scenario.h"

#include <alloca.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double ms; /* How long each part lasts. */
static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static double clock_ms(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double ready_ms(void) {
    char text[80] = "";
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    CHECK(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return strtod(strchr(text, ' '), NULL) / 1e6;
}

/* Prints a part's name, and its time on a CPU, waiting for one, and blocked. */
#define TIMED(part)                                                                                \
    do {                                                                                           \
        double wall = clock_ms(CLOCK_MONOTONIC);                                                   \
        double cpu = clock_ms(CLOCK_THREAD_CPUTIME_ID);                                            \
        double ready = ready_ms();                                                                 \
        part();                                                                                    \
        cpu = clock_ms(CLOCK_THREAD_CPUTIME_ID) - cpu;                                             \
        ready = ready_ms() - ready;                                                                \
        printf(#part " %f %f %f\n", cpu, ready, clock_ms(CLOCK_MONOTONIC) - wall - cpu - ready);   \
    } while (0)

static void print_usage(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("usage %f %f 0\n",
           (double)usage.ru_utime.tv_sec * 1e3 + (double)usage.ru_utime.tv_usec / 1e3,
           (double)usage.ru_stime.tv_sec * 1e3 + (double)usage.ru_stime.tv_usec / 1e3);
}

static void nap(double length_ms) {
    CHECK(usleep((useconds_t)(length_ms * 1e3)) == 0);
}

APART void compute(void) {
    BURN((long)ms);
}

APART void read_zeros(void) {
    static char zeros[8 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (double end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
         clock_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
        CHECK(read(fd, zeros, sizeof zeros) > 0);
    close(fd);
}

static void *write_late(void *unused) {
    int fd = open("input.fifo", O_WRONLY);
    nap(ms);
    CHECK(write(fd, "x", 1) == 1 && close(fd) == 0);
    return unused;
}

APART void read_input(void) {
    char byte;
    CHECK(mkfifo("input.fifo", 0600) == 0);
    pthread_t writer = start_thread(write_late, NULL);
    int fd = open("input.fifo", O_RDONLY);
    CHECK(read(fd, &byte, 1) == 1 && close(fd) == 0 && unlink("input.fifo") == 0);
    pthread_join(writer, NULL);
}

static void *hold(void *barrier) {
    pthread_mutex_lock(mutexes);
    pthread_barrier_wait(barrier);
    nap(ms);
    pthread_mutex_unlock(mutexes);
    return NULL;
}

APART void take_lock(void) {
    pthread_barrier_t held;
    pthread_barrier_init(&held, NULL, 2);
    pthread_t holder = start_thread(hold, &held);
    pthread_barrier_wait(&held);
    pthread_mutex_lock(mutexes);
    pthread_mutex_unlock(mutexes);
    pthread_join(holder, NULL);
}

APART void rest(void) {
    CHECK(usleep((useconds_t)(ms * 1e3)) == 0);
}

APART void await_child(void) {
    pid_t child = fork();
    if (!child) /* A program that takt cannot see. */
        execle("/bin/sleep", "sleep", arguments[0], (char *)NULL, (char *[]){NULL});
    CHECK(waitpid(child, NULL, 0) == child);
}

static void *compete(void *unused) {
    BURN((long)ms);
    return unused;
}

APART void share_cpu(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    pthread_t rival = start_thread(compete, NULL);
    BURN((long)ms);
    pthread_join(rival, NULL);
}

static void read_length(void) {
    ms = strtod(arguments[0], NULL) * 1e3;
}

static void each_state(void) {
    read_length();
    double began = clock_ms(CLOCK_MONOTONIC);
    TIMED(compute);
    TIMED(read_input);
    TIMED(take_lock);
    TIMED(read_zeros);
    TIMED(rest);
    TIMED(await_child);
    TIMED(share_cpu);
    print_usage();
    printf("life %f 0 0\n", clock_ms(CLOCK_MONOTONIC) - began);
}

APART void brief_work(void) {
    BURN(3);
}

APART void brief_poll(void) {
    CHECK(poll(&(struct pollfd){-1, 0, 0}, 1, 9) == 0);
}

APART void brief_rest(void) {
    CHECK(usleep(3000) == 0);
}

static void by_turns(void) {
    for (long i = 0; i < number_argument(0); i++) {
        TIMED(brief_work);
        TIMED(brief_poll);
        TIMED(brief_rest);
    }
}

/* What these leave on the stack looks like callers of whatever has that room next. */
APART void litter(int depth) {
    if (depth)
        litter(depth - 1);
    STAY();
}

APART void with_large_frame(void) {
    char unused[20000];
    __asm__ volatile("" : : "r"(unused) : "memory");
    CHECK(usleep((useconds_t)(ms * 1e3)) == 0);
}

APART void with_alloca(void) {
    void *unused = alloca((size_t)ms * 50);
    __asm__ volatile("" : : "r"(unused) : "memory");
    CHECK(usleep((useconds_t)(ms * 1e3)) == 0);
}

APART void with_aligned_frame(void) {
    _Alignas(64) char unused[256];
    __asm__ volatile("" : : "r"(unused) : "memory");
    CHECK(usleep((useconds_t)(ms * 1e3)) == 0);
}

APART void through_pointer(void) {
    CHECK(usleep((useconds_t)(ms * 1e3)) == 0);
}

APART void after_tail_call(void) {
    CHECK(usleep((useconds_t)(ms * 1e3)) == 0);
}

APART void jumps(void) {
    __asm__ volatile("");
    after_tail_call();
}

APART void outer(void) {
    void (*volatile pointer)(void) = through_pointer;
    litter(500);
    with_large_frame();
    litter(500);
    with_alloca();
    litter(500);
    with_aligned_frame();
    pointer();
    jumps();
    STAY();
}

static void odd_frames(void) {
    read_length();
    outer();
    STAY();
}

static void *stay_idle(void *unused) {
    for (;;)
        pause();
    return unused;
}

/* The first argument is a length, and the second a number of idle threads. */
static void has_helpers(void) {
    read_length();
    for (long i = 0; i < number_argument(1); i++)
        start_thread(stay_idle, NULL);
    TIMED(compute);
}

static pthread_barrier_t both_hold;

APART void *cross(void *first) {
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(first == mutexes ? &mutexes[1] : mutexes);
    return NULL;
}

static void deadlocks(void) {
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_t first = start_thread(cross, &mutexes[0]);
    start_thread(cross, &mutexes[1]);
    printf("%d\n", getpid());
    fflush(stdout);
    pthread_join(first, NULL);
    STAY();
}

static void hides(void) {
    read_length();
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    pid_t child = fork(); /* The watcher may have opened this process's files already. */
    if (child) {
        CHECK(waitpid(child, NULL, 0) == child);
        return;
    }
    TIMED(compute);
    TIMED(rest);
}

APART void *often(void *unused) {
    for (int i = 0; i < 3; i++) {
        pthread_mutex_lock(mutexes);
        pthread_mutex_unlock(mutexes);
        nap(20);
    }
    return unused;
}

APART void *seldom(void *unused) {
    nap(ms * 2 / 3);
    pthread_mutex_lock(mutexes);
    pthread_mutex_unlock(mutexes);
    return unused;
}

static void contends(void) {
    read_length();
    pthread_mutex_lock(mutexes);
    pthread_t waiters[] = {start_thread(often, NULL), start_thread(seldom, NULL)};
    compute();
    pthread_mutex_unlock(mutexes);
    pthread_join(waiters[0], NULL);
    pthread_join(waiters[1], NULL);
}

APART void *share_of_work(void *unused) {
    BURN((long)ms / 4);
    return unused;
}

APART void set_up_alone(void) {
    BURN((long)ms);
}

static void is_serial(void) {
    read_length();
    set_up_alone();
    pthread_t worker = start_thread(share_of_work, NULL);
    share_of_work(NULL);
    pthread_join(worker, NULL);
}

static void *live_briefly(void *unused) {
    nap(1);
    return unused;
}

static void *write_soon(void *fd) {
    nap(1);
    CHECK(write(*(int *)fd, "x", 1) == 1);
    return NULL;
}

static void churns(void) {
    for (long i = 0; i < number_argument(0); i++) {
        char name[32];
        snprintf(name, sizeof name, "input-%ld.fifo", i);
        run_thread(live_briefly, NULL);
        CHECK(mkfifo(name, 0600) == 0);
        int fd = open(name, O_RDWR);
        pthread_t writer = start_thread(write_soon, &fd);
        CHECK(read(fd, name + sizeof name - 1, 1) == 1 && unlink(name) == 0 && close(fd) == 0);
        pthread_join(writer, NULL);
    }
}

#define ALONE(part)                                                                                \
    static void only_##part(void) {                                                                \
        read_length();                                                                             \
        TIMED(part);                                                                               \
    }

ALONE(read_input)
ALONE(read_zeros)
ALONE(rest)
ALONE(compute)

SCENARIOS(SCENARIO(each_state), SCENARIO(by_turns), SCENARIO(odd_frames), SCENARIO(has_helpers),
          SCENARIO(deadlocks), SCENARIO(hides), SCENARIO(contends), SCENARIO(is_serial),
          SCENARIO(churns), SCENARIO(only_read_input), SCENARIO(only_read_zeros),
          SCENARIO(only_rest), SCENARIO(only_compute))
