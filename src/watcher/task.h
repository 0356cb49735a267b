/* The files of one thread in /proc. Reading them does not disturb it. */
#pragma once

#include "store/format.h"

struct task {
    int folder_fd; /* Of its process's threads. */
    int32_t tid;
    int clocks_fd; /* These two are kept open while there are `spare_fds`. */
    int call_fd;
    int64_t *spare_fds;

    /* As of the latest task_read_status. */
    char state; /* The kernel's letter, such as 'S', or 0 if the thread has gone. */
    char name[16];
    struct cpu_time ticked;
    int32_t cpu; /* On which it ran last. */
};

struct task_clocks {
    int64_t run_ns;   /* Up to a tick behind while it runs. */
    int64_t ready_ns; /* It grows only as a wait for a CPU ends. */
    uint64_t turns;   /* How often it has got a CPU. */
};

/* Where a blocked thread is. */
struct task_call {
    long number; /* Of its system call, or -1 if it is in none. */
    uint64_t arguments[6];
    uint64_t stack_pointer;
    uint64_t pc;
};

struct task task_of(int folder_fd, int32_t tid, int64_t *spare_fds);
void task_close(struct task *task);

/* Returns false if the thread has gone. */
bool task_read_clocks(struct task *task, struct task_clocks *clocks);

void task_read_status(struct task *task);

/* How often it has moved to another CPU, or -1. */
int64_t task_read_migrations(struct task *task);

/* Returns 1 if it is blocked, 0 if it is not, or -errno. */
int task_read_call(struct task *task, struct task_call *call);

/* Gets what the kernel calls one of its descriptors, such as a path or "pipe:[7]". */
bool task_read_link(const struct task *task, uint64_t fd, char *text, size_t size);
