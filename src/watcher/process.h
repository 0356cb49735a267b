/* What the watcher knows of one process and its threads. */
#pragma once

#include "watcher/memory.h"
#include "watcher/recording.h"
#include "watcher/task.h"
#include "watcher/watch_file.h"

/* A wait for one other thread. */
struct lock_wait {
    uint64_t mutex; /* Its address, or 0. */
    int32_t joined;
};

struct watched_thread {
    struct task task;
    bool listed;
    bool ended;
    int64_t born_ns;
    int64_t looked_ns;
    int64_t ran_ns;           /* When it was last seen to have run. */
    struct task_clocks first; /* At `born_ns`. */
    struct cpu_time first_ticked;
    struct task_clocks clocks; /* At the latest look, */
    struct task_clocks stored; /* and as far as `record` has them. */
    int64_t stored_system_ns;
    struct life_record *record; /* The watcher's, or NULL. */
    uint64_t life_at;           /* The offset of the recorder's, or 0. */

    /* For blocked.c. */
    bool is_waiting;          /* At the latest look. */
    struct stack_entry *wait; /* Where that wait is counted, or NULL. */
    uint16_t wait_key;
    int64_t unexplained_ns; /* Time off the CPU and its queue that no stack has got. */
    int64_t switching_ns;   /* The gaps in which it may have blocked, since one last did. */
    int64_t recent_ns;      /* About the length of the latest few gaps. */
    struct lock_wait lock;  /* Of the present wait. */
    int64_t holder_read_ns;
    uint32_t longest_ms;

    int64_t placed_ns; /* For places.c. */

    /* For unsampled.c. */
    bool has_timer;
    bool passed_over;     /* It is takt's own, or the kernel has refused. */
    int64_t sampled_ns;   /* Its CPU time at the recorder's latest sample, or 0. */
    int64_t signalled_ns; /* Its CPU time when it was sent a signal, or 0. */
    int signal_fd;
    struct outside_thread *outside;
};

struct watched {
    struct watched *next; /* Its ancestors come later in this list. */
    struct run *run;
    struct identity identity;
    clockid_t clock;
    bool is_recorded; /* Otherwise it is a launcher, or has not been seen to start recording. */
    bool is_alone;    /* Its program has no recorder. */
    bool is_counted;  /* An earlier program of it that had none has a file. */
    bool has_children;
    int64_t found_ns;
    int64_t asked_ns;       /* When its file was last sought. */
    int64_t listed_ns;      /* When its threads were last listed, or 0. */
    int64_t image_ns;       /* When the recorder's file for its program began, or 0. */
    int64_t ended_image_ns; /* The same, of the program that was watched last. */
    int tasks_fd;
    bool lost_thread; /* So another may have come, though their number is the same. */
    bool timers_are_known;
    int64_t refused_ns;
    struct recording recording;
    struct memory memory;
    struct watch_file *file; /* NULL until there is something to store. */
    bool has_no_room;        /* So there will be no file. */

    struct watched_thread **threads; /* By id. */
    size_t thread_count;
    size_t thread_room;
    struct watched_thread before_exec; /* The first thread's last look, if `looked_ns` is set. */
};

/* Returns NULL if it has none with this id. */
struct watched_thread *process_thread(const struct watched *process, int32_t tid);

/* Adds the threads that are new, and marks those that are still there as `listed`. */
void process_list_threads(struct watched *process, int64_t now_ns);

/* Frees the threads that have ended and are not listed, or else all of them. */
void process_forget_threads(struct watched *process, bool all);

/* The recorder's totals for a thread, or NULL. */
const struct life_record *process_life(struct watched *process, struct watched_thread *thread);

/* Brings the header of the watcher's file, which must exist, up to date. */
void process_follow(struct watched *process);

/* Makes the watcher's file if need be, and brings the thread's totals in it up to date. Returns
 * false if it cannot. */
bool process_store(struct watched *process, struct watched_thread *thread);
