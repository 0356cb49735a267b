/* A piece of reading or reporting work, with its memory and its way of failing.
 *
 * Reports also run inside the profiled program, where running out of memory must be an error and
 * not an exit. A job owns all that it allocates, so job_fail can leave from any depth. */
#pragma once

#include "base/compiler.h"

#include <stddef.h>

struct job;

enum {
    JOB_MESSAGE_SIZE = 1024
};

/* Runs `work` in the C locale, then releases all that it holds. Returns 0, or the -errno given to
 * job_fail, with the reason in `message`. */
int job_run(void (*work)(struct job *job, void *data), void *data, char message[JOB_MESSAGE_SIZE]);

_Noreturn void job_fail(struct job *job, int code, const char *format, ...) PRINTF(3, 4);

/* Zeroed memory for `count` items. */
void *job_alloc(struct job *job, size_t count, size_t size) __attribute__((returns_nonnull));

/* Releases memory early. NULL is allowed. */
void job_free(void *memory);

/* Zeroed memory that is passed to `release` just before it is freed, early or not. */
void *job_resource(struct job *job, size_t size, void (*release)(void *memory))
    __attribute__((returns_nonnull));

char *job_copy(struct job *job, const char *text, size_t length) __attribute__((returns_nonnull));
char *job_format(struct job *job, const char *format, ...) PRINTF(2, 3)
    __attribute__((returns_nonnull));

/* `text` made safe and short enough for a message. */
char *job_quote(struct job *job, const char *text) __attribute__((returns_nonnull));

/* Returns `items`, moved if need be, with room for `count`. New items are zero. */
void *job_reserve(struct job *job, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* A growing array. All zero is an empty one. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
    }

#define ARRAY_RESERVE(job, array, wanted)                                                          \
    ((array).items = job_reserve(job, (array).items, wanted, sizeof(__typeof__(*(array).items))))

/* Appends an item and returns its address. Pointers into the array become invalid. */
#define ARRAY_PUSH(job, array)                                                                     \
    (ARRAY_RESERVE(job, array, (array).count + 1), &(array).items[(array).count++])

#define FOR_EACH(item, array)                                                                      \
    for (__typeof__ (&*(array).items)(item) = (array).items;                                       \
         (item) && (item) < (array).items + (array).count; (item)++)
