/* What the public reporting calls share: the error rule, and this process as a profile. */
#pragma once

#include "reader/topics/regions/regions.h"

/* Runs `work` as a job. On failure it sets the thread's takt_error and returns -errno. The
 * program's errno and floating-point state are left as they were. */
int api_call(void (*work)(struct arena *arena, void *data), void *data);

/* Sets the thread's takt_error, and returns -code. */
int api_fail(int code, const char *message);

/* Fails the arena if an argument is NULL. */
void api_require(struct arena *arena, const void *argument, const char *name);

/* For a query: adds the program's counters and definitions. */
void api_define(struct metrics *metrics);

/* Adds the name of every counter that the program has made. */
void api_add_counters(struct arena *arena, struct texts *counters);

struct profile *api_profile(struct arena *arena);

/* For the value of a metric. With a list of columns, the definitions do not become any. */
#define VALUE_QUERY                                                                                \
    ((struct query){FORMAT_JSON, .flat = true, .columns = "name", .predefine = api_define})

/* The region at the end of a path. Fails the arena with ENOENT if there is none. */
struct cursor api_find_region(const struct report *report, const char *const *path, size_t depth);
