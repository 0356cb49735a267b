/* The recorder's state in one process. */
#pragma once

#include "base/registry.h"
#include "base/settings.h"
#include "base/system.h"
#include "store/write/writer.h"

/* How a layer above the recorder hears of it. No lock is held during these calls. */
struct observer {
    bool (*watches)(const char *region);
    uint64_t (*region_begins)(const char *region); /* A result other than 0 goes to region_ends. */
    void (*region_ends)(uint64_t token);
    void (*region_added)(uint32_t node); /* On the thread whose tree has it. */
    void (*before_reset)(void);
    void (*after_reset)(void);
    void (*unload)(bool ended);
    void (*at_end)(bool for_good); /* An exec may yet fail. */
};

/* What a forked child inherits. */
struct recorder {
    struct settings settings;
    const struct observer *observer; /* May be NULL. */
    uint32_t watch_changes;          /* How often the answers of its `watches` have changed. */
    enum clock_kind clock;
    bool enabled;
    bool supervised; /* `takt run` will show the warnings. */
    int level;
    int32_t rank;
    uint32_t ranks;
    uint64_t world; /* These two are as in the header. */
    uint64_t spawn;
    pid_t first_pid; /* Any other process is a fork of this one. */
    struct anchor started;
    bool staging;            /* The data is kept on the node, and copied to the folder. */
    char stage[STAGED_SIZE]; /* The pattern for its file's name. */
    char folder[PATH_MAX];   /* Empty if the data stays in memory. */
};

/* What a forked child finds zeroed, locks included, so that it starts its own data. */
struct process {
    uint32_t lock;
    pid_t pid;         /* 0 after a fork that ran no handlers, as is the next. */
    int64_t began_ns;  /* On the monotonic clock. */
    uint32_t state;    /* For a file that is made at the last moment before an exit or exec. */
    uint32_t epoch;    /* Changes whenever the threads must look at the state again. */
    uint32_t shutoffs; /* How often the annotations have been told to stop calling. */
    uint32_t unloads;  /* How often instrumented code has been unloaded. */
    uint32_t warned;   /* A bit for each enum incident. */
    uint32_t anchoring;
    uint32_t node_count;
    uint32_t path_count;
    uint32_t name_count;
    uint32_t thread_count;
    uint32_t label_count;
    uint32_t trace_saves; /* How often the flight recorder has been told to save. */
    uint32_t trace_lock;
    int trace_error; /* Why the trace file takes no more, or 0. */
    ino_t trace_inode;
    uint32_t copy_lock;
    int copy_error;      /* Of the latest copy of staged data. */
    int64_t peak_due_ns; /* When the peak of memory is next looked at. */
    uint64_t first_peak;
    struct cpu_time used_before; /* By the programs that it ran before the run began. */
    struct signal_record *last_signal;
    uint64_t heartbeat_ticks; /* The mean gap between heartbeats, or 0 if there are none. */
    bool packed;              /* Its file is gone, and what it records now is not kept. */
    bool failed;              /* Not even memory could be had for the data. */
    bool lost;                /* It could not make its file. */
    bool counted;             /* It has added itself to the shared totals. */
    struct thread *threads;
    struct thread *spare_threads;
    struct module *modules;
    struct registry names;
    struct registry functions;
    struct chunk_list chunks;            /* Names and warnings. Used under the lock. */
    _Alignas(16) char for_sampler[1536]; /* A page of its own would slow every short process. */
    struct store store;
};

extern struct recorder recorder;
extern struct process *process;

/* Set while this thread is starting the recorder or holds its lock, in case a wrapper of the
 * program's around something that takt calls, such as malloc, calls takt in turn. */
extern THREAD_LOCAL bool inside_recorder;

/* Sets the bound that the inline annotations test, from `enabled` and `level`. */
void recorder_set_bound(void);

/* The lock over `process`. Its holder takes no signal, and errno is restored on release. */
void process_lock(struct signal_guard *guard);
void process_unlock(const struct signal_guard *guard);

/* Whether the caller is the child of a vfork, which shares this memory but is another process. */
bool process_is_borrowed(void);

/* Such a stack may have no room for the work of making a file. */
bool process_is_on_signal_stack(void);

/* The header of this process's data, or NULL if it has none. */
struct process_header *process_header(void);

/* Room for a record in the process's own chunks, or NULL. Needs the lock. */
void *process_reserve(enum record_type type, size_t size);

#define OBSERVE(call)                                                                              \
    do {                                                                                           \
        const struct observer *observer_ = ACQUIRE(recorder.observer);                             \
        if (observer_)                                                                             \
            observer_->call;                                                                       \
    } while (0)

ALWAYS_INLINE uint64_t recorder_ticks(void) {
    return clock_ticks(recorder.clock);
}
