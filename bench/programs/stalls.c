/* A fixed workload, 20 calls deep, that measures how long it is kept from running.
 *
 *     stalls ROUNDS [HZ | -]
 *
 * A round is some tens of nanoseconds of arithmetic and a reading of the cycle counter. A round
 * that takes far longer was interrupted. Prints the length of every stall, in nanoseconds. With HZ
 * it interrupts itself, with an empty handler on the perf task clock. With "-" it does all that
 * once for each line of its input. */
#include "gauge.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    DEPTH = 20,
    MOST_STALLS = 1 << 18,
    SHORTEST_NS = 500
};

static uint64_t stalls[MOST_STALLS];
static size_t stall_count;
static volatile sig_atomic_t signals;

static inline uint64_t ticks(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return (uint64_t)now_ns();
#endif
}

static void on_signal(int number) {
    (void)number;
    signals = signals + 1;
}

static void interrupt_at(long rate) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = (uint64_t)(1000000000 / rate),
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);
    if (fd < 0 || fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, gettid()}) != 0 ||
        fcntl(fd, F_SETSIG, SIGURG) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0)
        fail("cannot open", "the perf task clock");
}

static __attribute__((noinline)) void spin(long rounds, uint64_t shortest) {
    uint64_t value = 1;
    for (uint64_t before = ticks(); rounds > 0; rounds--) {
        for (int i = 0; i < 32; i++) {
            value *= 1001;
            __asm__ volatile("" : "+r"(value));
        }
        uint64_t now = ticks();
        if (now - before > shortest && stall_count < MOST_STALLS)
            stalls[stall_count++] = now - before;
        before = now;
    }
}

static __attribute__((noinline)) void descend(int depth, long rounds, uint64_t shortest) {
    if (depth > 1)
        descend(depth - 1, rounds, shortest);
    else
        spin(rounds, shortest);
    __asm__ volatile("" ::: "memory"); /* No tail call. */
}

static double ns_per_tick(void) {
    long first_ns = now_ns();
    uint64_t first = ticks();
    usleep(5000);
    return (double)(now_ns() - first_ns) / (double)(ticks() - first);
}

static void measure(long rounds, double scale) {
    stall_count = 0;
    long began_ns = now_ns();
    descend(DEPTH, rounds, (uint64_t)(SHORTEST_NS / scale));
    long elapsed_ns = now_ns() - began_ns;
    printf("{\"ns\": %ld, \"signals\": %d}\nstalls", elapsed_ns, (int)signals);
    for (size_t i = 0; i < stall_count; i++)
        printf(" %.0f", (double)stalls[i] * scale);
    putchar('\n');
    fflush(stdout);
}

int main(int argc, char **argv) {
    if (argc < 2)
        fail("usage", "stalls ROUNDS [HZ | -]");
    memset(stalls, 0xff, sizeof stalls); /* A page fault would be a stall. */
    double scale = ns_per_tick();
    bool repeats = argc > 2 && strcmp(argv[2], "-") == 0;
    if (argc > 2 && !repeats)
        interrupt_at(positive(argv[2]));
    if (!repeats)
        measure(positive(argv[1]), scale);
    while (repeats && getchar() == '\n')
        measure(positive(argv[1]), scale);
    return 0;
}
