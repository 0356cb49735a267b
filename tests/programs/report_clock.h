/* A clock that only the program moves. With TAKT_CLOCK=monotonic, every time is known exactly. */
#pragma once

#include <stdint.h>
#include <time.h>

/* How long a reading takes. */
#ifndef READING_NS
#define READING_NS 0
#endif

static int64_t now = 1000000000000;

/* A sanitizer calls this before it is ready to check it. */
__attribute__((no_sanitize("address", "thread", "undefined"))) int
clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    int64_t ns = __atomic_fetch_add(&now, READING_NS, __ATOMIC_RELAXED);
    *time = (struct timespec){ns / 1000000000, ns % 1000000000};
    return 0;
}

static void pass(int64_t ns) {
    __atomic_fetch_add(&now, ns, __ATOMIC_RELAXED);
}
