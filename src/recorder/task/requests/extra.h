/* What a task with requests does at each step. */
#pragma once

#include "recorder/task/requests/measurement.h"

/* The task's, made if need be, or NULL. */
struct extra *extra_of(struct worker *worker, struct task *task);

/* Gives it requests, of which there may be none. Returns 0 or -errno. */
int extra_request(struct worker *worker, struct task *task, const takt_requests *set);

/* Adds to one of its lists, if that is asked for as `id`. Returns 0 or -errno. */
int extra_list(struct worker *worker, struct task *task, uint32_t id, enum list list,
               const void *item, size_t size);

/* The rest need a task that has one. The first returns false if it has been called before. */
bool extra_will_start(struct worker *worker, struct task *task);
void extra_resume(struct task *task);
void extra_suspend(struct task *task);
void extra_wait(struct worker *worker, struct task *task, uint64_t now, uint64_t event);
void extra_waited(struct worker *worker, struct task *task, uint64_t now, bool resumes);
void extra_ended(struct worker *worker, struct task *task);
void extra_backtrace(struct worker *worker, struct task *task, const void *caller);
void extra_gpu_work(struct task *task, int64_t start_ns, int64_t end_ns);
void extra_completed(struct worker *worker, struct task *task);
void extra_free(struct worker *worker, struct task *task);
