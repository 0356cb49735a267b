#include "task/pool.h"

enum {
    LINE_PAIR = 128, /* CPUs fetch cache lines in pairs. */
    ROOM_SIZE = 256 << 10,
    LARGEST_BLOCK_SIZE = SMALLEST_BLOCK << (BLOCK_CLASSES - 1),
    HEADER = sizeof(uint64_t) /* A block begins with its size. */
};

void *pool_carve(size_t size) {
    size = ROUND_UP(size, LINE_PAIR);
    if (size > ROOM_SIZE / 4)
        return pages_get(size);
    if (size > tasks->room_size) {
        char *room = pages_get(ROOM_SIZE);
        if (!room)
            return NULL;
        tasks->room = room;
        tasks->room_size = ROOM_SIZE;
    }
    tasks->room += size;
    tasks->room_size -= size;
    return tasks->room - size;
}

bool stock_refill(struct stock *stock, struct spare **shared, size_t size,
                  struct spare *(*make)(size_t size)) {
    stock->head = stock->full;
    stock->full = NULL;
    if (!stock->head) {
        tasks_lock();
        stock->head = *shared ? *shared : make(size);
        if (*shared)
            *shared = stock->head->next_list;
        tasks_unlock();
    }
    stock->count = stock->head ? list_length(size) : 0;
    return stock->head;
}

void stock_spill(struct stock *stock, struct spare **shared) {
    if (stock->full) {
        tasks_lock();
        stock->full->next_list = *shared;
        *shared = stock->full;
        tasks_unlock();
    }
    *stock = (struct stock){.full = stock->head};
}

static struct spare *make_blocks(size_t size) {
    char *bytes = pool_carve(size * list_length(size));
    struct spare *list = NULL;
    for (size_t i = list_length(size); bytes && i-- > 0;) {
        struct spare *spare = (struct spare *)(bytes + i * size);
        *spare = (struct spare){size, list, NULL};
        list = spare;
    }
    return list;
}

static unsigned class_of(size_t size) {
    return 58U - (unsigned)__builtin_clzll((size - 1) | (SMALLEST_BLOCK - 1));
}

static NOINLINE void *large_get(size_t size) {
    int saved_errno = errno;
    uint64_t *pages = size < SIZE_MAX / 2 ? pages_get(size + HEADER) : NULL;
    errno = saved_errno;
    if (!pages)
        return NULL;
    *pages = size + HEADER;
    return pages + 1;
}

void *block_get(struct worker *worker, size_t size) {
    if (UNLIKELY(size > LARGEST_BLOCK_SIZE - HEADER))
        return large_get(size);
    unsigned class = class_of(size + HEADER);
    struct stock *stock = &worker->blocks[class];
    if (UNLIKELY(!stock->head) && !stock_refill(stock, &tasks->spare_blocks[class],
                                                (size_t)SMALLEST_BLOCK << class, make_blocks))
        return NULL;
    return (char *)stock_take(stock) + HEADER;
}

void block_put(struct worker *worker, void *block) {
    if (!block)
        return;
    uint64_t *start = (uint64_t *)block - 1;
    if (UNLIKELY(*start > LARGEST_BLOCK_SIZE)) {
        pages_put(start, *start);
        return;
    }
    unsigned class = class_of(*start);
    stock_give(&worker->blocks[class], &tasks->spare_blocks[class], *start, start);
}

void *block_create(size_t size) {
    struct worker *worker = worker_enter();
    void *block = worker ? block_get(worker, size) : NULL;
    if (worker)
        worker_leave(worker);
    if (block)
        return memset(block, 0, size);
    task_refused();
    return NULL;
}

void block_destroy(void *block) {
    struct worker *worker = block ? worker_enter() : NULL;
    if (!worker)
        return;
    block_put(worker, block);
    worker_leave(worker);
}

void *buffer_extend(struct worker *worker, struct buffer *buffer, size_t size) {
    size_t room = buffer->bytes ? ((uint64_t *)buffer->bytes)[-1] - HEADER : 0;
    if (!buffer->bytes || size > room - buffer->used) {
        char *larger = size < SIZE_MAX / 2 ? block_get(worker, 2 * buffer->used + size) : NULL;
        if (!larger)
            return NULL;
        if (buffer->bytes) {
            memcpy(larger, buffer->bytes, buffer->used);
            block_put(worker, buffer->bytes);
        }
        buffer->bytes = larger;
    }
    buffer->used += size;
    return buffer->bytes + buffer->used - size;
}

bool buffer_append(struct worker *worker, struct buffer *buffer, const void *bytes, size_t size) {
    void *room = size ? buffer_extend(worker, buffer, size) : NULL;
    if (room)
        memcpy(room, bytes, size);
    return room || !size;
}
