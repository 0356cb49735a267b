/* Each thread's state, and the short way into it.
 *
 * The short way is a gate: one test says that recording is on, that the thread has seen every
 * change of state, and that no takt call is under way beneath a signal handler. All else goes the
 * long way, through regions/enter.h. */
#pragma once

#include "base/registry.h"
#include "store/write/writer.h"

/* A cursor is the address of a node's entry, plus this bit unless a takt call is under way. */
#define CURSOR_READY ((uintptr_t)1)

enum {
    COUNTER_SLOTS = 64,
    EXCUSED_ENDS = 8,
    TRACE_RING = 4
};

/* The cell that a counter was last added to. */
struct counter_slot {
    uintptr_t cursor;
    struct counter_cell *cell;
    uint64_t total;
};

struct thread_trace {
    struct trace_block *page; /* The one being filled, or NULL. */
    uint64_t era;             /* The high bits of the clock at its latest event. */
    uint32_t limit;           /* It is full once `used` is past this. */
    uint32_t sequence;
    uint32_t saves;
    bool on;
    struct trace_block *ring[TRACE_RING];
};

struct thread_budget {
    uint64_t heartbeat; /* The first that the thread has not answered, or 0. */
    uint64_t heard;     /* When it last timed a thinned node, or answered a heartbeat. */
    uint64_t random;
    uint64_t added; /* What timing adds to a call's length, in fine ticks. */
    uint64_t spacing;
    int64_t credit;    /* The ticks that timing may still cost before anything is thinned. */
    uint64_t reviewed; /* When the spacing was last chosen, */
    uint64_t readings; /* and what timing has cost since, in clock readings, */
    uint64_t timed;    /* for how many calls. */
    uint32_t thinned;  /* How many of its nodes are. */
};

struct frame {
    uint64_t key;
    struct node *node;   /* NULL if the call is not recorded. */
    struct node *before; /* The cursor to go back to. */
    bool suspends;       /* `before` is at the deepest level, and waits while this call runs. */
    uint64_t spent;      /* How long `before` had run by then. */
};

/* Lives in memory that a forked child finds zeroed, which shuts its gates. */
struct thread {
    uintptr_t cursor;
    uintptr_t plain_gate;   /* CURSOR_READY or 0: regions may take the short path. */
    uintptr_t counter_gate; /* The same for counters. */
    char *table;            /* Cursors of nodes and cells, hashed by parent and key. */
    char *site_cache;       /* Those of nodes, by parent and call site. It follows the table. */
    uint64_t table_mask;    /* Of either, in bytes. */
    uintptr_t traced_gate;  /* Regions may take the short path that also traces. */
    uintptr_t budget_gate;  /* Regions may take the one that may leave them untimed. */
    struct thread_trace trace;
    struct counter_slot counters[COUNTER_SLOTS + 1]; /* The last is never filled. */
    int64_t heap_drift; /* What it has added to the heap since the process last heard of it. */
    int64_t heap_limit; /* A drift above this may be a new peak. */

    struct thread_budget budget;
    size_t table_count;
    uint64_t *totals; /* Of the counters that have no slot. */
    size_t totals_size;
    struct frame *frames; /* Open calls that the tree alone cannot describe. */
    size_t frames_size;
    size_t frame_count;
    struct frame first_frames[4];
    uint64_t untracked;    /* Open calls that even the frames had no room for. */
    uint64_t dropped_open; /* Calls that were discarded while open, whose ends are still to come. */
    uint64_t excused[EXCUSED_ENDS]; /* Keys of the latest calls that another end has closed. */
    unsigned excused_next;

    uint32_t epoch;
    uint32_t shutoffs;
    uint32_t unloads;
    uint32_t watch_changes;
    struct registry watched;       /* Watched nodes, which the table leaves out. */
    const struct node *token_node; /* The call for which the observer has given `token`. */
    uint64_t token;
    void (*catches_up)(struct thread *thread); /* A layer above, at each new epoch, or NULL. */
    void (*retire)(struct thread *thread);
    int saved_errno;
    struct chunk_list chunks;
    struct thread_record *record;
    struct node *root;
    struct thread *next;
    struct thread *next_spare;
};

/* Never NULL: until a thread first records, it points at a state whose gates are shut. */
extern THREAD_LOCAL struct thread *this_thread;

ALWAYS_INLINE struct node *node_at(uintptr_t cursor) {
    return (struct node *)(cursor - CURSOR_READY - offsetof(struct node, entry));
}

ALWAYS_INLINE uintptr_t cursor_at(const struct entry *entry) {
    return (uintptr_t)entry + CURSOR_READY;
}

/* The node under the cursor, and a move of the cursor, during a takt call. */
ALWAYS_INLINE struct node *thread_node(const struct thread *thread) {
    return node_at(thread->cursor | CURSOR_READY);
}

ALWAYS_INLINE void thread_move(struct thread *thread, const struct node *node) {
    STORE(thread->cursor, (uintptr_t)&node->entry);
}

/* A few steps are single instructions that the compilers would spend two or three on. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define HOT_ASSEMBLY
#endif

/* Another thread may shut a gate at any time. */
ALWAYS_INLINE bool gate_open(const uintptr_t *gate, uintptr_t cursor) {
#ifdef HOT_ASSEMBLY
    bool open;
    __asm__ volatile("test %2, %1" : "=@ccnz"(open) : "m"(*gate), "r"(cursor));
    return open;
#else
    return LOAD(*gate) & cursor;
#endif
}

#define GATE_OPEN(gate, cursor) LIKELY(gate_open(&(gate), cursor))

/* Brackets a call that has passed a gate. */
ALWAYS_INLINE void thread_hold(struct thread *thread, uintptr_t cursor) {
#ifdef HOT_ASSEMBLY
    (void)cursor;
    __asm__ volatile("decq %0" : "+m"(thread->cursor) : : "memory");
#else
    STORE(thread->cursor, cursor - CURSOR_READY);
    SIGNAL_FENCE();
#endif
}

ALWAYS_INLINE void thread_release(struct thread *thread, uintptr_t cursor) {
    SIGNAL_FENCE();
    STORE(thread->cursor, cursor);
}

/* Whether the thread's open calls began before a reset, or a time when recording saw nothing. */
ALWAYS_INLINE bool thread_is_outdated(const struct thread *thread, uint32_t generation,
                                      uint32_t shutoffs) {
    return thread->record->generation != generation || thread->shutoffs != shutoffs;
}

/* Regions have at most one gate open. */
ALWAYS_INLINE void thread_store_gates(struct thread *thread, const uintptr_t *open, bool counter) {
    __atomic_store_n(&thread->plain_gate, open == &thread->plain_gate, __ATOMIC_SEQ_CST);
    __atomic_store_n(&thread->traced_gate, open == &thread->traced_gate, __ATOMIC_SEQ_CST);
    __atomic_store_n(&thread->budget_gate, open == &thread->budget_gate, __ATOMIC_SEQ_CST);
    __atomic_store_n(&thread->counter_gate, counter, __ATOMIC_SEQ_CST);
}

ALWAYS_INLINE void thread_shut_gates(struct thread *thread) {
    thread_store_gates(thread, NULL, false);
}

/* The id of the node that the calling thread is in, or 0 if it has no tree. It changes nothing, so
 * a signal handler may ask. A thread whose open calls have been discarded is at its root. */
uint32_t thread_place(void);

/* Sends every thread the long way on its next call. Needs the lock. */
void threads_interrupt(void);

/* Whether no thread has a call open. */
bool threads_idle(void);

/* Has the calling thread's `retire` called as it ends. */
void thread_watch_exit(void);

void thread_set_up(void);
void thread_forget(void);
void thread_note_name(void);
