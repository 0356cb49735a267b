/* Regions of known length on a made-up clock: budgeted TICKS_TO_A_NS SCENARIO SEED.
 *
 * Prints each region's calls and true total. takt's background thread sleeps by the same clock, and
 * runs only while this one waits, so a seed has one outcome. */
static volatile int reading_ns = 10;
#define READING_NS reading_ns
#include "made_up_clock.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <math.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <takt/takt.h>

static sem_t asleep, woken;
static int64_t alarm_ns = INT64_MAX;

/* Stands in for libc's function, which also passes on six words however many it was given. */
long system_call(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");

UNCHECKED long system_call(long number, long a, long b, long c, long d, long e, long f) {
    static long (*real)(long number, ...);
    if (!real)
        real = (__typeof__(real))dlsym(RTLD_NEXT, "syscall");
    if (gettid() == getpid() || number != SYS_futex || (int)b != FUTEX_WAIT_PRIVATE || !d)
        return real(number, a, b, c, d, e, f);
    alarm_ns = now + ((const struct timespec *)d)->tv_nsec;
    sem_post(&asleep);
    while (sem_wait(&woken) != 0)
        continue;
    return 0;
}

/* Returns how long it took, which is a little more if the other thread has read the clock. */
static int64_t pass(int64_t ns) {
    int64_t began = now;
    while (began + ns >= alarm_ns) {
        now = alarm_ns > now ? alarm_ns : now;
        sem_post(&woken);
        while (sem_wait(&asleep) != 0)
            continue;
    }
    now = began + ns > now ? began + ns : now;
    return now - began;
}

static struct truth {
    const char *name;
    int64_t calls;
    int64_t total_ns;
} truths[16];

static void note(const char *name, int64_t ns) {
    struct truth *truth = truths;
    while (truth->name && truth->name != name)
        truth++;
    *truth = (struct truth){name, truth->calls + 1, truth->total_ns + ns};
}

#define CALL(name, ns)                                                                             \
    do {                                                                                           \
        int64_t length = (ns);                                                                     \
        TAKT_SCOPE(name);                                                                          \
        note(name, pass(length));                                                                  \
    } while (0)

static int64_t below(int64_t limit) {
    return lrand48() % limit;
}

static void mixed(void) {
    for (int i = 0; i < 100000; i++) {
        CALL("uniform", below(200));
        CALL("periodic", i % 16 ? 50 : 800);
        CALL("alternate", i % 2 ? 0 : 150);
    }
}

static void steady(void) {
    for (int i = 0; i < 2000000; i++)
        CALL("steady", 300);
}

/* Another thread on the same core slows the readings down. */
static void crowded(void) {
    for (int i = 0; i < 2000000; i++) {
        reading_ns = i < 200000 ? 10 : 30;
        CALL("crowded", 100);
    }
}

static void leisurely(void) {
    for (int i = 0; i < 20000; i++) {
        CALL("brief", 5);
        CALL("long", 20000);
    }
}

static void turning(void) {
    for (int i = 0; i < 200000; i++)
        CALL("turning", 20);
    for (int i = 0; i < 50; i++)
        CALL("turning", 20000000);
}

static void stalling(void) {
    for (int i = 0; i < 200000; i++)
        CALL("stalling", below(2000) ? 20 : below(4000000));
}

static void nested(void) {
    takt_counter *items = takt_counter_get("items");
    TAKT_SCOPE("all");
    for (int i = 0; i < 20000; i++) {
        takt_begin("outer");
        takt_counter_add(items, 1);
        pass(100);
        for (int j = 0; j < 3; j++) {
            TAKT_SCOPE("inner");
            takt_counter_add(items, 10);
            note("inner", pass(below(100)));
        }
        if (i % 2000 == 1999)
            CALL("rare", 3000);
        takt_end("outer");
    }
}

static void warm_up(void) {
    for (int i = 0; i < 100000; i++)
        CALL("hot", 20);
}

static void hanging(void) {
    warm_up();
    TAKT_BEGIN("hot");
    pass(2000000000);
    takt_sample_start("reads the clock");
    takt_sample_stop();
}

static void resetting(void) {
    warm_up();
    TAKT_BEGIN("hot");
    takt_reset();
    TAKT_END("hot");
    memset(truths, 0, sizeof truths);
    for (int i = 0; i < 100; i++)
        CALL("hot", 1000);
}

static void mistaken(void) {
    for (int i = 0; i < 100000; i++) {
        TAKT_BEGIN("outer");
        TAKT_BEGIN("inner");
        note("inner", pass(500));
        if (i % 1000)
            TAKT_END("inner");
        takt_enable(i % 777);
        TAKT_END("outer");
        takt_enable(true);
    }
}

static void tasks(void) {
    for (int i = 0; i < 5000; i++) {
        takt_task *task = takt_task_create("job");
        takt_task_ready(task);
        takt_task_start(task);
        CALL("step", 30);
        takt_task_end(task);
        takt_task_complete(task);
    }
}

/* takt's own draws begin from the clock, as soon as it is loaded. */
static void seed_clock(int argc, char **argv) {
    now += argc == 4 ? 1009 * atol(argv[3]) : 0;
}

__attribute__((used, section(".preinit_array"))) static void (*seeding)(int, char **) = seed_clock;

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } plays[] = {{"mixed", mixed},     {"steady", steady},       {"leisurely", leisurely},
                 {"turning", turning}, {"stalling", stalling},   {"nested", nested},
                 {"hanging", hanging}, {"resetting", resetting}, {"mistaken", mistaken},
                 {"tasks", tasks},     {"crowded", crowded}};
    CHECK(argc == 4);
    while (getenv("TAKT_BUDGET") && sem_wait(&asleep) != 0)
        continue;
    srand48(atol(argv[3]));
    for (size_t i = 0; i < sizeof plays / sizeof *plays; i++)
        if (strcmp(argv[2], plays[i].name) == 0)
            plays[i].play();
    for (const struct truth *truth = truths; truth->name; truth++)
        printf("%s %" PRId64 " %" PRId64 "\n", truth->name, truth->calls, truth->total_ns);
    return 0;
}
