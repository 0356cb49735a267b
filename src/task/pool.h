/* Memory without malloc. Each worker keeps a little of every size, and trades whole lists.
 *
 * A forked child can use and free its parent's blocks. No call here may be made under the lock,
 * except pool_carve, which needs it. */
#pragma once

#include "task/state.h"

enum {
    SMALLEST_BLOCK = 64
};

/* Free memory. Its first word is left alone. */
struct spare {
    uint64_t kept;
    struct spare *next;
    struct spare *next_list;
};

/* Zeroed memory that is never freed, in cache lines of its own, or NULL. */
void *pool_carve(size_t size);

/* How many of a size make a list. */
ALWAYS_INLINE uint32_t list_length(size_t size) {
    return size <= 256 ? 64 : size <= 4096 ? 8 : 1;
}

/* Finds an empty stock a list, if need be from `make`, which runs under the lock. */
bool stock_refill(struct stock *stock, struct spare **shared, size_t size,
                  struct spare *(*make)(size_t size));
void stock_spill(struct stock *stock, struct spare **shared);

ALWAYS_INLINE void *stock_take(struct stock *stock) {
    struct spare *spare = stock->head;
    stock->head = spare->next;
    stock->count--;
    return spare;
}

ALWAYS_INLINE void stock_give(struct stock *stock, struct spare **shared, size_t size,
                              void *memory) {
    if (UNLIKELY(stock->count == list_length(size)))
        stock_spill(stock, shared);
    struct spare *spare = memory;
    spare->next = stock->head;
    stock->head = spare;
    stock->count++;
}

/* Memory that is aligned to 8 bytes and is not zeroed, or NULL. */
void *block_get(struct worker *worker, size_t size);

/* NULL is allowed. */
void block_put(struct worker *worker, void *block);

/* For public calls that do nothing else: zeroed memory or NULL with takt_error set, and back. */
void *block_create(size_t size);
void block_destroy(void *block);

/* Bytes that grow. All zero is an empty one. */
struct buffer {
    char *bytes;
    size_t used;
};

/* Adds room for `size` bytes at the end, and returns it, or NULL. */
void *buffer_extend(struct worker *worker, struct buffer *buffer, size_t size);
bool buffer_append(struct worker *worker, struct buffer *buffer, const void *bytes, size_t size);

ALWAYS_INLINE void buffer_free(struct worker *worker, struct buffer *buffer) {
    if (buffer->bytes)
        block_put(worker, buffer->bytes);
    *buffer = (struct buffer){0};
}
