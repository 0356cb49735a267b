/* Samples a thread with no help from its process: the kernel copies the registers and the top of
 * the stack, and the watcher walks them. No region or phase is seen. */
#pragma once

#include "watcher/watch_file.h"

/* `earlier_ns` is CPU time that it used unsampled, which is spread over its first samples. Returns
 * NULL if the kernel refuses. */
struct outside_thread *outside_open(const struct run *run, int32_t tid, int64_t earlier_ns);
void outside_close(struct outside_thread *thread);

bool outside_has_samples(const struct outside_thread *thread);

/* Stores the samples that have come, with the thread's totals. */
void outside_drain(struct outside_thread *thread, struct watch_file *file,
                   struct life_record *life);

/* Stores the thread's time in the kernel, with no stack, if its samples leave that out. */
void outside_add_kernel(struct outside_thread *thread, struct watch_file *file,
                        struct life_record *life);

/* How often that must be done. */
int64_t outside_drain_ns(int64_t period_ns);
