/* What happens to StarPU's jobs, which are its private halves of tasks, as takt's tasks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Only the start of StarPU's struct, which its installed headers leave out. */
struct job_head {
    unsigned long number;
    struct starpu_task *task;
};

void job_submit(const struct job_head *job, bool is_internal);
void job_ready(const struct job_head *job);
void job_start(const struct job_head *job);
void job_end(const struct job_head *job);
void job_destroy(const struct job_head *job);

void job_depend(const struct job_head *job, const struct job_head *earlier);
void tag_depend(uint64_t tag, uint64_t earlier);
void tag_forget(uint64_t tag);
void tags_forget(void);
void handle_forget(const void *handle);

/* What this thread submits from now on comes after that job, or after all if it is NULL. */
void jobs_awaited(const struct job_head *job);

/* Tells takt which of StarPU's workers this thread is acting for. */
void worker_announce(void);
