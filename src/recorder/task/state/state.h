/* What the task layer keeps for a process and for each thread, and the way into it.
 *
 * Every call brackets its work with worker_enter and worker_finish, which keep a signal handler's
 * calls out. Callbacks run inside worker_finish, with no lock held. */
#pragma once

#include "recorder/process/process.h"
#include "recorder/process/thread.h"
#include "store/tasks.h"

#include <takt/listener.h>

enum {
    MOST_KINDS = 4096,
    MOST_WATCHED = 16, /* The program's own counters that can be listened to. */
    SLOT_BITS = 24,    /* An id is a serial number above the index of its slot. */
    CHUNK_BITS = 12,
    BLOCK_CLASSES = 12,
    KIND_CACHE = 16,
};

/* One worker's share of a gauge. See gauge.h. */
struct credit {
    uint64_t earned;
    uint64_t taken;
    struct credit *next;
};

struct gauge {
    uint64_t issued;
    uint64_t live_peak; /* For listeners. The report's is in a record. */
    struct credit *credits;
};

enum total {
    TOTAL_SUBMITTED,
    TOTAL_EXECUTED,
    TOTAL_TICKS,
    TOTALS
};

/* Turns totals that always rise into those that rise only during collection. */
struct meter {
    uint64_t offsets[TOTALS];
    uint64_t shown_ticks;
    int64_t shown_ns; /* A better clock rate must not make the time fall. */
    uint64_t watched[MOST_WATCHED];
};

/* The tasks of one kind, or all of the process's. */
struct aggregate {
    struct gauge gauges[TASK_GAUGES];
    struct task_peaks_record *record;
    const struct name_record *name; /* NULL if there was no room for it. */
    struct kind_stats *kind_stats;
    struct meter meter;
    uint32_t listeners;
    uint32_t turn; /* A lock that is held during its callbacks. */
};

/* Free memory of one size: a list, and a full list in reserve. */
struct free_list {
    struct spare *head;
    struct spare *full;
    uint32_t count;
    uint32_t length; /* Of a full list. 0 until it is first needed. */
};

struct worker {
    bool free; /* False during a call, and in a forked child, which finds all of this zeroed. */
    bool made;
    bool in_callback;
    bool named; /* Its id is the runtime's. */
    uint32_t epoch;
    uint32_t fast_epoch; /* The same if the short path may be taken, and otherwise another. */
    struct task *latest; /* The slot of its latest step on the short path. Never NULL. */

    int32_t id;
    uint32_t activation_count;
    struct activation *activations; /* The tasks that are on this thread, innermost last. */
    size_t activations_size;
    struct call *calls; /* Callbacks that are due. */
    uint64_t serial;    /* These are in their place in an id. */
    uint64_t serial_limit;
    uint64_t submitted;
    struct task_worker_record *record; /* NULL until it has a kind_stats. */
    struct free_list slots;
    struct free_list blocks[BLOCK_CLASSES + 1]; /* The last is for large blocks, and stays empty. */
    const takt_kind *kind_cache[KIND_CACHE];
    struct call *last_call;
    const void *calling;  /* The inbox or attachment whose callback is running. */
    const void *listener; /* That attachment's. */
    uint32_t *turn;       /* The one that it holds, or NULL. */
    uint64_t scale;       /* See ticks.h. */
    uint64_t scale_until;
    struct orphan *orphans;
    struct kind_stats *own_stats;
    struct meter meter;
    struct counters_read {
        const void *thread;
        uint32_t generation;
        uint64_t seen[MOST_WATCHED];
    } counters_read;
    const char *name;
    bool in_use;
    struct worker *next;
    _Alignas(128) struct credit credits[TASK_GAUGES];
    _Alignas(128) struct kind_stats *kind_stats[MOST_KINDS];
};

/* A forked child finds this zeroed, and sets it up again. */
struct tasks {
    struct outcome *outcomes; /* See dependencies/outcome.h. */
    uint64_t outcome_mask;
    struct path_part *parts;
    uint64_t oldest_serial; /* A worker that still has older ones takes new ones. */
    uint64_t first_id;
    bool observed; /* There are listeners to call, or counters to watch. */
    bool collecting;
    bool ready;
    uint32_t listeners[TAKT_PER_KIND + 1]; /* How many are attached, by scope. */
    struct task *chunks[1 << (SLOT_BITS - CHUNK_BITS)];

    /* The lock guards changes to all of this. */
    _Alignas(128) uint32_t lock;
    int saved_errno;
    uint32_t generation;
    uint32_t record_count;
    uint32_t slot_count;
    struct spare *spare_slots;
    struct spare *spare_blocks[BLOCK_CLASSES];
    char *room;
    size_t room_size;
    struct worker *workers;
    struct attachment *attachments;
    uint64_t attachment_count;
    struct registry notes;
    struct aggregate all;
    _Alignas(128) struct registry inboxes;
    struct aggregate *aggregates[MOST_KINDS];
};

extern __attribute__((visibility("hidden"))) struct tasks *tasks;

/* Adds to a figure that has one writer, and readers on other threads. */
#ifdef HOT_ASSEMBLY
#define BUMP(field, amount) __asm__ volatile("addq %1, %0" : "+m"(field) : "er"((uint64_t)(amount)))
#else
#define BUMP(field, amount) STORE(field, (field) + (amount))
#endif

/* Never NULL: until a thread first calls, it points at a worker that is not free. */
extern THREAD_LOCAL struct worker *this_worker;
extern struct worker no_worker;

/* What takt_error gives, unless it is NULL. */
extern THREAD_LOCAL const char *task_failure;

/* Sets takt_error to a static message, and returns -code. */
static inline __attribute__((unused)) int task_fail(int code, const char *message) {
    task_failure = message;
    return -code;
}

/* The result of a call for which worker_enter gave NULL, and of one that got no memory. */
int task_refused(void);
int task_no_memory(void);

/* Take and release the lock, and keep errno. */
void tasks_lock(void);
void tasks_unlock(void);

/* Lets other threads run, for longer as `tries` rises. */
void tasks_pause(unsigned tries);

/* A lock for a few instructions, which costs one atomic operation where a futex would cost two. */
ALWAYS_INLINE void spin_take(bool *lock) {
    for (unsigned tries = 0; UNLIKELY(__atomic_exchange_n(lock, true, __ATOMIC_ACQUIRE));)
        tasks_pause(tries++);
}

ALWAYS_INLINE void spin_release(bool *lock) {
    PUBLISH(*lock, false);
}

/* Defined in task/worker.c, as it catches up with all the parts above this one. */
struct worker *worker_enter_slowly(void);

/* The calling thread's worker, or NULL if the call is to be refused. */
ALWAYS_INLINE struct worker *worker_enter(void) {
    struct worker *worker = this_worker;
    if (UNLIKELY(!worker->free) || UNLIKELY(worker->epoch != LOAD(process->epoch)))
        return worker_enter_slowly();
    STORE(worker->free, false);
    SIGNAL_FENCE();
    return worker;
}

ALWAYS_INLINE void worker_leave(struct worker *worker) {
    SIGNAL_FENCE();
    STORE(worker->free, true);
}

/* Runs the callbacks that are due, unless this thread is inside one, and leaves. */
void worker_call_back(struct worker *worker);

ALWAYS_INLINE int worker_finish(struct worker *worker, int result) {
    if (UNLIKELY(worker->calls))
        worker_call_back(worker);
    else
        worker_leave(worker);
    return result;
}

/* The body of a public call whose `result` needs `worker`, and has `arguments` that are not NULL.
 */
#define WORKER_CALL(arguments, result)                                                             \
    do {                                                                                           \
        if (!(arguments))                                                                          \
            return task_fail(EINVAL, "an argument is NULL");                                       \
        struct worker *worker = worker_enter();                                                    \
        return worker ? worker_finish(worker, result) : task_refused();                            \
    } while (0)

/* Sends every worker the long way on its next call. */
void workers_interrupt(void);
