/* Computes before any library has started, beside a rival for its CPU, and then sleeps. */
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void load(void) {
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pid_t rival = fork();
    while (read_ns(CLOCK_THREAD_CPUTIME_ID) < 150000000)
        continue;
    if (!rival)
        _exit(0);
    waitpid(rival, NULL, 0);
}

__attribute__((section(".preinit_array"), used)) static void (*const first)(void) = load;

int main(void) {
    long long began = read_ns(CLOCK_MONOTONIC);
    usleep(600000);
    return printf("%lld\n", read_ns(CLOCK_MONOTONIC) - began) < 0;
}
