/* What the public reporting calls share: the error rule, and this process as a profile. */
#pragma once

#include "profile/metric.h"
#include "profile/table.h"

/* Runs `work` as a job. On failure it sets the thread's takt_error and returns -errno. The
 * program's errno and floating-point state are left as they were. */
int api_call(void (*work)(struct job *job, void *data), void *data);

/* Sets the thread's takt_error, and returns -code. */
int api_fail(int code, const char *message);

/* Fails the job if an argument is NULL. */
void api_require(struct job *job, const void *argument, const char *name);

/* Adds the name of every counter that the program has made. */
void api_add_counters(struct job *job, struct texts *counters);

/* Metrics with the program's counters and definitions, over `counters`. */
struct metrics *api_metrics(struct job *job, struct texts *counters);

struct profile *api_profile(struct job *job);

/* The row at the end of a path. Fails the job with ENOENT if there is none. */
const struct row *api_find_row(const struct profile *profile, const struct table *table,
                               const char *const *path, size_t depth);
