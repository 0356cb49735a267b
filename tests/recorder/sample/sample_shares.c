/* Work whose true shares are known, in the places and rhythms that a sampler finds hard. */
#include "sample_burn.h"
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

APART static void in_main(long ms) {
    BURN(ms);
}

APART static void in_other(long ms) {
    BURN(ms);
}

/* Threads that the recorder cannot sample */

static sem_t finished;

static void on_expiry(union sigval unused) {
    (void)unused;
    in_other(400);
    sem_post(&finished);
}

static void thread_of_libc(void) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_expiry};
    CHECK(sem_init(&finished, 0, 0) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL) == 0);
    in_main(400);
    CHECK(sem_wait(&finished) == 0);
}

static void *other_thread(void *unused) {
    in_other(400);
    STAY();
    return unused;
}

static void run_unseen_thread(void) {
    __typeof__(pthread_create) *create = dlsym(dlopen(LIBC_SO, RTLD_NOW), "pthread_create");
    pthread_t thread;
    CHECK(create(&thread, NULL, other_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void thread_past_wrappers(void) {
    run_unseen_thread();
    in_main(400);
}

/* The child may well have no file of its own. */
static void thread_of_child(void) {
    pid_t child = fork();
    if (child == 0) {
        run_unseen_thread();
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
    in_main(400);
}

static void blocks_past_libc(void) {
    uint64_t all = UINT64_MAX;
    uint64_t before;
    in_main(200);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all) == 0);
    in_other(400);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all) == 0);
    in_main(200);
}

static void replaces_signal_stack(void) {
    static char room[1 << 17];
    int (*set)(const stack_t *, stack_t *) = dlsym(dlopen(LIBC_SO, RTLD_NOW), "sigaltstack");
    in_main(400);
    CHECK(set(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL) == 0);
    in_other(400);
}

static void starts_blocked(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;
    CHECK(sigfillset(&all) == 0 && pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setsigmask_np(&attributes, &all) == 0);
    CHECK(pthread_create(&thread, &attributes, other_thread, NULL) == 0);
    in_main(400);
    CHECK(pthread_join(thread, NULL) == 0 && pthread_attr_destroy(&attributes) == 0);
}

/* Each of these prints the CPU time of two functions, by the thread's own clock. */

static long used_us[2];

#define TIMED(which, call)                                                                         \
    do {                                                                                           \
        long began = clock_us(CLOCK_THREAD_CPUTIME_ID);                                            \
        call;                                                                                      \
        used_us[which] += clock_us(CLOCK_THREAD_CPUTIME_ID) - began;                               \
    } while (0)

static void print_times(void) {
    printf("%ld %ld\n", used_us[0], used_us[1]);
}

APART static void compute_until(long wall_us) {
    while (clock_us(CLOCK_MONOTONIC) < wall_us)
        for (int i = 0; i < 2000; i++)
            STAY();
}

APART static void major(long wall_us) {
    compute_until(wall_us);
    STAY();
}

APART static void minor(long wall_us) {
    compute_until(wall_us);
    STAY();
}

APART static void read_until(long wall_us) {
    static char buffer[1 << 20];
    static int zero;
    zero = zero ? zero : open("/dev/zero", O_RDONLY);
    while (clock_us(CLOCK_MONOTONIC) < wall_us)
        CHECK(read(zero, buffer, sizeof buffer) == sizeof buffer);
}

APART static void fault_until(long wall_us) {
    size_t size = 1 << 20;
    while (clock_us(CLOCK_MONOTONIC) < wall_us) {
        char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (size_t i = 0; i < size; i += 4096)
            pages[i] = 1;
        CHECK(munmap(pages, size) == 0);
    }
}

static void sleep_until(long wall_us) {
    struct timespec moment = {wall_us / 1000000, wall_us % 1000000 * 1000};
    CHECK(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &moment, NULL) == 0);
}

/* Cycles begin at multiples of their period on the clock that the kernel's tick also follows.
 * Arguments: what takes three quarters, the period in microseconds, the percentage of it that is
 * not slept through, and the CPU time to use in milliseconds. */
static void paced(void) {
    void (*first)(long) = strcmp(arguments[0], "read") == 0    ? read_until
                          : strcmp(arguments[0], "fault") == 0 ? fault_until
                                                               : major;
    long period = number_argument(1);
    long busy = period * number_argument(2) / 100;
    long pause = (period - busy) / 2;
    while (used_us[0] + used_us[1] < number_argument(3) * 1000) {
        long start = (clock_us(CLOCK_MONOTONIC) + (pause ? period : 0)) / period * period + pause;
        if (pause)
            sleep_until(start);
        TIMED(0, first(start + busy * 3 / 4));
        TIMED(1, minor(start + busy));
    }
    print_times();
}

APART static void at_tick(long wall_us) {
    read_until(wall_us);
    STAY();
}

/* Reads between the ticks, and briefly across one after each 28 ms of that, or 7 ticks if that is
 * more. The argument is the tick in microseconds. */
static void seldom_at_tick(void) {
    long tick = number_argument(0);
    for (int round = 1; round <= 20; round++) {
        while (used_us[0] < round * 7 * (tick > 4000 ? tick : 4000)) {
            long start = (clock_us(CLOCK_MONOTONIC) / tick + 1) * tick;
            sleep_until(start + tick / 4);
            TIMED(0, read_until(start + tick * 3 / 4));
        }
        TIMED(1, at_tick((clock_us(CLOCK_MONOTONIC) / tick + 1) * tick + tick / 8));
    }
}

static int pipes[2][2];

static void *answer(void *unused) {
    for (char byte; read(pipes[0][0], &byte, 1) == 1;)
        CHECK(write(pipes[1][1], &byte, 1) == 1);
    return unused;
}

/* Prints whether it has a perf event, before and after it begins to sleep every few microseconds.
 */
static void switches_often(void) {
    char byte = 0;
    CHECK(pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0);
    start_thread(answer, NULL);
    for (int round = 0; round < 2; round++) {
        FOR_CPU_MS(600) {
            if (round)
                CHECK(write(pipes[0][1], &byte, 1) == 1 && read(pipes[1][0], &byte, 1) == 1);
        }
        FILE *maps = fopen("/proc/self/maps", "r");
        int events = 0;
        for (char line[512]; fgets(line, sizeof line, maps);)
            events += strstr(line, "[perf_event]") != NULL;
        printf("%d\n", events);
        CHECK(fclose(maps) == 0);
    }
}

/* A call that takt never makes marks the start of the last second for strace. */
static void long_run(void) {
    in_other(9000);
    getpriority(PRIO_PROCESS, 0);
    in_main(1000);
}

SCENARIOS(SCENARIO(thread_of_libc), SCENARIO(thread_past_wrappers), SCENARIO(thread_of_child),
          SCENARIO(blocks_past_libc), SCENARIO(replaces_signal_stack), SCENARIO(starts_blocked),
          SCENARIO(paced), SCENARIO(seldom_at_tick), SCENARIO(switches_often), SCENARIO(long_run))
