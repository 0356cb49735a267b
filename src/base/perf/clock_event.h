/* perf_event's task clock, as a source of samples. It overflows only in user mode: that needs no
 * privilege, and no signal then arrives in a system call to cut it short. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* Attributes for an event that starts switched off. */
struct perf_event_attr clock_event_attributes(int64_t period_ns);

/* Whether such a signal would arrive. Where the user's queue of signals is full, the kernel sends
 * SIGIO in its place, which kills. Two zeros ask of this process, whatever it blocks. */
bool clock_event_can_signal(int32_t tid, int signal);

/* Opens an event that sends a thread `signal` at its next `count` overflows, the last time with
 * POLL_HUP. Returns a descriptor, or -1. */
int clock_event_signalling(struct perf_event_attr *attributes, int32_t tid, int signal, int count);

/* Has the kernel end the event at an exec, as it can from Linux 5.13 on. Returns false if takt was
 * built with older headers. */
bool clock_event_end_at_exec(struct perf_event_attr *attributes);

/* A random period within half of `mean_ns`, so that even a cycle of that very length is sampled at
 * any point with equal chance. The range shrinks, down to a fifth, to stay above `short_ns`. */
int64_t clock_event_period(int64_t mean_ns, int64_t short_ns, uint64_t *random_state);

/* The kernel's name for a thread's clock, for timers and clock_gettime. */
enum cpu_clock_kind {
    CPU_CLOCK_USER_AND_SYSTEM = 0, /* These two are mostly counted in whole ticks. */
    CPU_CLOCK_USER = 1,
    CPU_CLOCK_ALL = 2,
};

static inline int cpu_clock_of(int32_t tid, enum cpu_clock_kind kind) {
    return (int)(~(uint32_t)tid << 3 | 4 | kind);
}

/* The time between the kernel's ticks, which is when it looks at CPU timers. */
int64_t clock_tick_ns(void);
