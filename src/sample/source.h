/* What interrupts a thread as it uses the CPU: perf_event's task clock, or a POSIX CPU timer. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* It is ignored by default, so one that strays into a new image or a reset handler does no harm.
 * Programs hardly use it, and SIGPROF stays theirs. */
#define SAMPLE_SIGNAL SIGURG

/* All zero is no source. */
struct source {
    int32_t tid;
    bool has_timer;
    bool has_event;
    bool timer_only; /* perf_event was refused. */
    int timer;
    int fd;           /* -1 while `anchor` keeps the event alive. */
    uint64_t id;      /* The event's, to tell whether `fd` is still ours. */
    uint64_t checked; /* How many descriptors had been made when `fd` was last seen to be. */
    void *anchor;
    unsigned ticks; /* The timer's signals so far. */
    bool just_started;
    int64_t credit_ns; /* CPU time that is not a whole sample yet. */
    int64_t timed_ns;  /* CPU time that the timer's signals have stood for. */
};

int64_t source_period_ns(void);

/* Switches a thread's source, making it if need be. Once made, that takes one system call. */
void source_switch(struct source *source, bool on);

void source_close(struct source *source);

/* Passes what the timer has missed, or counted twice, to later threads. The thread calls it as it
 * ends. */
void source_settle(const struct source *source);

/* Forgets that balance in a forked child. */
void source_forget(void);

/* How many samples a signal stands for. The thread's own handler calls it. */
uint64_t source_weight(struct source *source, const siginfo_t *info);

/* Whether a thread that began on a timer has run for long enough to be worth a perf event. */
bool source_wants_upgrade(const struct source *source);
void source_upgrade(struct source *source);
