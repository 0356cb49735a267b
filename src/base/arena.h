/* The memory of one piece of reading or reporting work, and its way of failing.
 *
 * Reports also run inside the profiled program, where running out of memory must be an error and
 * not an exit. An arena owns all that is allocated in it, so arena_fail can leave from any depth.
 * A function that "fails the arena" calls that. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

struct arena;

enum {
    ARENA_MESSAGE_SIZE = 1024
};

/* Runs `work` in the C locale, then releases all that it holds. Returns 0, or the -errno given to
 * arena_fail, with the reason in `message`. */
int arena_run(void (*work)(struct arena *arena, void *data), void *data,
              char message[ARENA_MESSAGE_SIZE]);

_Noreturn void arena_fail(struct arena *arena, int code, const char *format, ...) PRINTF(3, 4);

/* Zeroed memory for `count` items. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));

/* Releases memory early. NULL is allowed. */
void arena_free(void *memory);

/* Zeroed memory that is passed to `release` just before it is freed, early or not. */
void *arena_resource(struct arena *arena, size_t size, void (*release)(void *memory))
    __attribute__((returns_nonnull));

char *arena_copy(struct arena *arena, const char *text, size_t length)
    __attribute__((returns_nonnull));
char *arena_format(struct arena *arena, const char *format, ...) PRINTF(2, 3)
    __attribute__((returns_nonnull));

/* `text` made safe and short enough for a message. */
char *arena_quote(struct arena *arena, const char *text) __attribute__((returns_nonnull));

void *arena_enlarge(struct arena *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* Returns `items`, moved if need be, with room for `count`. New items are zero. */
ALWAYS_INLINE void *arena_reserve(struct arena *arena, void *items, size_t count, size_t size) {
    size_t bytes;
    bool fits = items && !__builtin_mul_overflow(count, size, &bytes) &&
                bytes <= ((const size_t *)items)[-1];
    return fits ? items : arena_enlarge(arena, items, count, size);
}

/* A growing array. All zero is an empty one. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
    }

#define ARRAY_RESERVE(arena, array, wanted)                                                        \
    ((array).items =                                                                               \
         arena_reserve(arena, (array).items, wanted, sizeof(__typeof__(*(array).items))))

/* Appends an item and returns its address. Pointers into the array become invalid. */
#define ARRAY_PUSH(arena, array)                                                                   \
    (ARRAY_RESERVE(arena, array, (array).count + 1), &(array).items[(array).count++])

#define FOR_EACH(item, array)                                                                      \
    for (__typeof__ (&*(array).items)(item) = (array).items;                                       \
         (item) && (item) < (array).items + (array).count; (item)++)
