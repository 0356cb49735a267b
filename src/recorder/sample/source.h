/* What interrupts a thread as it uses the CPU, and how much of its time each signal stands for. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* RESERVED_SIGNAL, except under ThreadSanitizer. */
extern int sample_signal;

/* All zero but `tid` is a source that is off. Times are on the thread's CPU clock. */
struct sample_source {
    int32_t tid;
    uint32_t lock; /* Taken after the sampling lock. */
    bool on;
    bool fresh; /* No signal has come since it was switched on. */
    bool idle;  /* None came at all the last time that it was on. */
    bool has_timer;
    bool timer_only; /* perf_event was refused. Other threads read it. */
    bool switches_often;
    int timer;
    uint32_t other_ticks; /* How many first ticks of other processes its own stands for. */
    uint64_t random;

    /* The thread's clocks at the latest signal, and how often it had left the CPU. */
    int64_t signal_ns;
    int64_t user_ns;
    int64_t system_ns;
    int64_t signal_switches;
    int64_t signal_sleeps; /* How many of those were to block. */
    int64_t off_cpu_ns;    /* The monotonic clock less its CPU clock, or 0. */

    int64_t timed_ns;    /* What the timer's signals stood for before there was an event. */
    int64_t credit_ns;   /* Time that is not a whole sample yet. */
    int64_t backlog_ns;  /* Time that no tick saw. The event's next samples share it. */
    int64_t switches;    /* How often it had left the CPU, */
    int64_t switches_ns; /* by this time. */

    void *event;         /* The mapping that keeps it alive, so that it needs no descriptor. */
    int64_t mean_ns;     /* The period that was wanted, */
    int64_t period_ns;   /* and the one that was drawn. */
    int64_t overflow_ns; /* Its latest signal. */
    int64_t renewal_ns;  /* When it is replaced at the latest. */
    int64_t kernel_ns;   /* Time in the kernel that no stack has been charged with yet. */
    int64_t unplaced_ns; /* What was lately given up on. Ticks in the kernel bring it back to 0. */
    unsigned searches;   /* How many more ticks are looked at for a stack in the kernel. */
};

/* The CPU time that one sample stands for. */
int64_t source_period_ns(void);

/* These three need the sampling lock. A source starts on its timer. With `at_once` it gets a perf
 * event too, which is dearer. */
void source_start(struct sample_source *source, bool at_once);
void source_stop(struct sample_source *source);
void source_close(struct sample_source *source);

/* Leaves only the timer, which opens another event at its next signal. */
void source_drop_event(struct sample_source *source);

/* Passes what its signals have missed, or counted twice, to later threads. The thread calls it as
 * it ends. */
void source_settle(const struct sample_source *source);

/* The first two are in samples. */
struct charge {
    uint64_t here;     /* For the interrupted stack. */
    uint64_t unplaced; /* For time in the kernel whose stack is not known. */
    int64_t ready_ns;  /* Its wait for a CPU since the signal before, if that can be told. */
    int64_t cpu_ns;    /* Its CPU clock at the signal, or 0 if the source is off. */
    bool in_kernel;    /* The first was spent there too. */
};

/* Takes a signal, in the thread's own handler, and arranges the next. */
struct charge source_take(struct sample_source *source, const siginfo_t *info,
                          const ucontext_t *context);

/* The handler calls this if it may have blocked, as for a thread that opens an event. That thread
 * waits for a CPU too, so the time until the next signal can still be told apart. */
void source_ignore_sleeps(struct sample_source *source);
