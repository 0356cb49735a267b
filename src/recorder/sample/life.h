/* A thread's totals: how long it has lived, and how much of that it ran or waited for a CPU. They
 * are kept only while the whole run is sampled. */
#pragma once

#include "store/lives.h"

enum {
    LIFE_START_NS = 20000000 /* A process is young until it has used this much. */
};

/* All zero at first. A thread that ends may hand it on to the next. */
struct life {
    struct life_record *record; /* NULL until the process has a file. */
    uint32_t threads;
    bool ready_unknown; /* The kernel's figure includes time from before `born_ns`. */
    int64_t born_ns;    /* 0 once the thread has ended. */
    int64_t lived_ns;   /* These three are of the threads that have ended. */
    int64_t ready_ns;
    struct cpu_time used;
    struct cpu_time before;  /* What the thread had used by `born_ns`, */
    int64_t ready_before_ns; /* and how long it had waited for a CPU. */
    uint64_t cursor_at;
};

/* These need the sampling lock. */

void life_begin(struct life *life);

/* Forgets the time so far, in which the thread has used `before`. `lone_tid` is 0 unless it is the
 * only thread of a new process. */
void life_restart(struct life *life, struct cpu_time before, bool is_young, int32_t lone_tid);

/* Makes its record, if it has none and the process has a file. */
void life_store(struct life *life, int32_t tid);

/* Brings its record up to date from the kernel's clocks. */
void life_measure(struct life *life, int32_t tid, bool is_self);

void life_end(struct life *life, int32_t tid, bool is_self);

/* What a thread has used. Zeros if it has gone. */
struct cpu_time life_read_clocks(int32_t tid);

/* For the thread's own handler, which has read its clocks already. */
void life_note_sample(const struct life *life, int64_t cpu_ns, struct cpu_time ticked);
void life_note_stack(const struct life *life, uint32_t entry, int64_t now_ns);
