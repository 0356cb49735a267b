/* What a blocked thread waits for, as its system call shows. */
#pragma once

#include "watcher/process.h"

struct wait {
    enum wait_kind kind;
    uint32_t lock; /* The end of its address. */
    struct lock_wait other;
    char name[PATH_MAX]; /* Of a file or a stream, or empty. */
};

/* The thread's status must have just been read. */
void wait_find(const struct watched *process, const struct task *task, const struct task_call *call,
               struct wait *wait);

/* The thread that has the mutex now, or that is to be joined, or 0. */
int32_t wait_holder(const struct watched *process, struct lock_wait wait);
