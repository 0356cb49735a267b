/* CPU time as the kernel reports it, in the profile's units. */
#pragma once

#include "store/format.h"

#include <sys/resource.h>

static inline struct cpu_time cpu_time_in(const struct rusage *usage) {
    return (struct cpu_time){usage->ru_utime.tv_sec * 1000000000 + usage->ru_utime.tv_usec * 1000,
                             usage->ru_stime.tv_sec * 1000000000 + usage->ru_stime.tv_usec * 1000};
}

/* `who` is RUSAGE_SELF or RUSAGE_CHILDREN. */
static inline struct cpu_time cpu_time_of(int who) {
    struct rusage usage = {0};
    getrusage(who, &usage);
    return cpu_time_in(&usage);
}

static inline int64_t cpu_time_total(struct cpu_time time) {
    return time.user_ns + time.system_ns;
}

/* Divides an exact time as the kernel does: in the ratio of the times that its ticks have found. */
static inline struct cpu_time cpu_time_split(int64_t all_ns, struct cpu_time ticked) {
    int64_t system_ns = 0;
    if (ticked.system_ns > 0 && ticked.user_ns >= 0) {
        int64_t in_65536 = ticked.system_ns * 16 / ((cpu_time_total(ticked) >> 12) + 1);
        system_ns = (all_ns >> 8) * in_65536 >> 8;
    }
    return (struct cpu_time){all_ns - system_ns, system_ns};
}

static inline struct cpu_time cpu_time_since(struct cpu_time before, struct cpu_time now) {
    return (struct cpu_time){now.user_ns - before.user_ns, now.system_ns - before.system_ns};
}
