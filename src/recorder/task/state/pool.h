/* Memory without malloc. Each worker keeps a little of every size, and trades whole lists.
 *
 * A forked child can use and free its parent's blocks. No call here may be made under the lock,
 * except pool_carve, which needs it. */
#pragma once

#include "recorder/task/state/state.h"

enum {
    SMALLEST_BLOCK = 64,
    LARGEST_SMALL_BLOCK = SMALLEST_BLOCK << (BLOCK_CLASSES - 1)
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

/* Finds an empty free list a list, if need be from `make`, which runs under the lock. */
bool free_list_refill(struct free_list *cache, struct spare **shared, size_t size,
                      struct spare *(*make)(size_t size));

/* Makes room in a free list that is full. */
void free_list_spill(struct free_list *cache, struct spare **shared, size_t size);

ALWAYS_INLINE bool free_list_is_full(const struct free_list *cache) {
    return UNLIKELY(cache->count == cache->length);
}

ALWAYS_INLINE void *free_list_take(struct free_list *cache) {
    struct spare *spare = cache->head;
    cache->head = spare->next;
    cache->count--;
    return spare;
}

ALWAYS_INLINE void free_list_give(struct free_list *cache, void *memory) {
    struct spare *spare = memory;
    spare->next = cache->head;
    cache->head = spare;
    cache->count++;
}

/* A block begins with this, which its user does not see. */
struct block_header {
    uint64_t class : 8;
    uint64_t room : 56;
};

ALWAYS_INLINE struct block_header *block_header(void *block) {
    return (struct block_header *)block - 1;
}

void *block_get_slowly(struct worker *worker, unsigned class, size_t size);
void block_put_slowly(struct worker *worker, struct block_header *header);

/* Memory that is aligned to 8 bytes and is not zeroed, or NULL. */
ALWAYS_INLINE void *block_get(struct worker *worker, size_t size) {
    size_t last =
        (MIN(size, LARGEST_SMALL_BLOCK) + sizeof(struct block_header) - 1) | (SMALLEST_BLOCK - 1);
    unsigned class = (unsigned)(__builtin_clzll(SMALLEST_BLOCK - 1) - __builtin_clzll(last));
    if (UNLIKELY(!worker->blocks[class].head))
        return block_get_slowly(worker, class, size);
    return (struct block_header *)free_list_take(&worker->blocks[class]) + 1;
}

/* NULL is allowed. */
ALWAYS_INLINE void block_put(struct worker *worker, void *block) {
    if (!block)
        return;
    struct free_list *cache = &worker->blocks[block_header(block)->class];
    if (free_list_is_full(cache))
        block_put_slowly(worker, block_header(block));
    else
        free_list_give(cache, block_header(block));
}

/* For public calls that do nothing else: zeroed memory or NULL with takt_error set, and back. */
void *block_create(size_t size);
void block_destroy(void *block);

/* Bytes that grow. All zero is an empty one. */
struct buffer {
    char *bytes;
    size_t used;
};

bool buffer_grow(struct worker *worker, struct buffer *buffer, size_t size);

/* Adds room for `size` bytes at the end, and returns it, or NULL. */
ALWAYS_INLINE void *buffer_extend(struct worker *worker, struct buffer *buffer, size_t size) {
    if (!buffer->bytes ? !(buffer->bytes = block_get(worker, size))
                       : size > block_header(buffer->bytes)->room - buffer->used &&
                             !buffer_grow(worker, buffer, size))
        return NULL;
    buffer->used += size;
    return buffer->bytes + buffer->used - size;
}

ALWAYS_INLINE bool buffer_append(struct worker *worker, struct buffer *buffer, const void *bytes,
                                 size_t size) {
    void *room = size ? buffer_extend(worker, buffer, size) : NULL;
    if (room)
        memcpy(room, bytes, size);
    return room || !size;
}

ALWAYS_INLINE void buffer_free(struct worker *worker, struct buffer *buffer) {
    block_put(worker, buffer->bytes);
    *buffer = (struct buffer){0};
}
