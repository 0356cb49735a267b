/* The memory of a process that goes on running, and the stacks of its blocked threads. */
#pragma once

#include "unwind/unwind.h"
#include "watcher/task.h"

struct memory {
    int fd;    /* -1 if it cannot be read, */
    int error; /* for this reason. */
};

struct memory memory_open(int32_t pid);
void memory_close(struct memory *memory);

/* Whether the process has ended, or called exec, since it was opened. */
bool memory_is_gone(const struct memory *memory);

bool memory_read(const struct memory *memory, uint64_t address, void *to, size_t size);

/* Reads a string, and cuts it short if need be. */
bool memory_read_text(const struct memory *memory, uint64_t address, char *text, size_t size);

void memory_unwind(const struct task_call *call, struct unwinder *unwinder, struct target *target);
