#include "base/os/clock.h"

#include "base/compiler.h"
#include "base/os/proc.h"

#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/"

int64_t clock_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static bool lists(const char *words, const char *word) {
    while (*words) {
        size_t length = strcspn(words, " \n");
        if (length == strlen(word) && memcmp(words, word, length) == 0)
            return true;
        words += length + (words[length] != 0);
    }
    return false;
}

/* A guest often runs on its hypervisor's clock although its counter is sound. The kernel takes a
 * counter that it has caught drifting off the list of available sources. */
bool clock_counter_trusted(const char *current, const char *available, bool invariant) {
    return lists(current, "tsc") || lists(current, "arch_sys_counter") ||
           (invariant && lists(available, "tsc"));
}

static bool counter_invariant(void) {
#ifdef __x86_64__
    unsigned r[4];
    return __get_cpuid(0x80000007, &r[0], &r[1], &r[2], &r[3]) && (r[3] & 1U << 8);
#else
    return true;
#endif
}

enum clock_kind clock_choose(enum clock_kind wanted) {
    if (wanted != CLOCK_KIND_AUTO)
        return wanted;
    char sources[256];
    read_text_file(CLOCK_SOURCES "current_clocksource", sources, sizeof sources);
    if (clock_counter_trusted(sources, "", false))
        return CLOCK_KIND_COUNTER;
    /* Asked second because a virtual machine takes tens of microseconds over cpuid. */
    read_text_file(CLOCK_SOURCES "available_clocksource", sources, sizeof sources);
    return clock_counter_trusted("", sources, counter_invariant()) ? CLOCK_KIND_COUNTER
                                                                   : CLOCK_KIND_MONOTONIC;
}

struct anchor clock_anchor(enum clock_kind kind) {
    struct anchor best = {0};
    uint64_t narrowest = UINT64_MAX;
    /* An interruption between the readings would bend the rate, so keep the tightest try. */
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before = clock_ticks(kind);
        int64_t monotonic = clock_ns(CLOCK_MONOTONIC);
        uint64_t width = clock_ticks(kind) - before;
        if (width <= narrowest) {
            narrowest = width;
            best.ticks = kind == CLOCK_KIND_COUNTER ? before + width / 2 : (uint64_t)monotonic;
            best.monotonic_ns = monotonic;
        }
    }
    best.real_ns = clock_ns(CLOCK_REALTIME);
    return best;
}

uint64_t clock_pair_cost(enum clock_kind kind) {
    enum {
        READINGS = 32
    };
    uint64_t best = UINT32_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t first = clock_ticks(kind);
        uint64_t last = first;
        for (int i = 0; i < READINGS; i++)
            last = clock_ticks(kind);
        best = MIN(best, last - first);
    }
    return best * 2 * 256 / READINGS;
}
