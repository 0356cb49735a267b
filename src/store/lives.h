/* The bytes of the threads' totals, and of what blocked threads wait for. */
#pragma once

#include "store/format.h"

enum {
    RECORD_LIFE = 0x108
};

/* The totals of one thread, or of several that ran one after another. The recorder and the watcher
 * each keep their own. */
struct life_record {
    struct record record;
    uint32_t id;
    uint32_t generation; /* The figures count only if this equals the header's. */
    int32_t tid;         /* Of the latest thread, as is the name. */
    uint32_t threads;
    char name[16];
    int64_t born_ns;  /* On the monotonic clock, or 0 if the latest thread has ended. */
    int64_t lived_ns; /* By those that have ended. */
    struct cpu_time used;
    int64_t ready_ns; /* Waiting for a CPU. */
    uint32_t same_as; /* In the watcher's: the id of the recorder's for the same threads, or 0. */
    uint32_t stack;   /* The id of the entry at which the latest stack of the thread ends, or 0. */
    /* For the watcher: the thread's CPU clock at its latest sample, and the address of its pointer
     * to its cursor. */
    int64_t sampled_ns;
    uint64_t cursor_at;
    int64_t stack_ns; /* When it was last seen with that stack, on the monotonic clock. */
    /* In the watcher's, if that stack is blocked: */
    int64_t waiting_since_ns;
    int32_t holder;      /* The thread that has the mutex, or that is to be joined, or 0. */
    uint32_t longest_ms; /* The longest wait for a mutex or a join before this one. */
    /* What the kernel had counted for the latest thread by `born_ns`, which is left out above. */
    int64_t used_before_ns;
    int64_t ready_before_ns;
    char spare[48];
};

/* What a blocked thread waits for. The numbers are part of the format. */
enum wait_kind {
    WAIT_OTHER,
    WAIT_FILE,
    WAIT_PAGE,   /* A page from disk. */
    WAIT_STREAM, /* A pipe, socket or terminal. */
    WAIT_POLL,
    WAIT_MUTEX,
    WAIT_CONDITION, /* Or a semaphore, or a barrier. */
    WAIT_JOIN,
    WAIT_SLEEP,
    WAIT_CHILD,
    WAIT_SIGNAL,
    WAIT_STOPPED,
    WAIT_CPU, /* The recorder's: it was preempted, and had to wait for a CPU. */
    WAIT_GIL, /* Python's. */
    WAIT_KINDS,
};

/* The `detail` of a file or a stream is the id of its name, or 0. That of a lock is the last 12
 * bits of its address, which are the same in every run of a program. */
ALWAYS_INLINE uint64_t wait_address(enum wait_kind kind, uint32_t detail) {
    return (uint64_t)detail << 32 | kind;
}

static_assert(sizeof(struct life_record) == 192, "format");
