#include "recorder/task/state/pool.h"

enum {
    LINE_PAIR = 128, /* CPUs fetch cache lines in pairs. */
    ROOM_SIZE = 256 << 10,
    HEADER = sizeof(struct block_header)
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

bool free_list_refill(struct free_list *cache, struct spare **shared, size_t size,
                      struct spare *(*make)(size_t size)) {
    cache->head = cache->full;
    cache->full = NULL;
    if (!cache->head) {
        tasks_lock();
        cache->head = *shared ? *shared : make(size);
        if (*shared)
            *shared = cache->head->next_list;
        tasks_unlock();
    }
    cache->length = list_length(size);
    cache->count = cache->head ? cache->length : 0;
    return cache->head;
}

void free_list_spill(struct free_list *cache, struct spare **shared, size_t size) {
    if (cache->full) {
        tasks_lock();
        cache->full->next_list = *shared;
        *shared = cache->full;
        tasks_unlock();
    }
    *cache = (struct free_list){.full = cache->head, .length = list_length(size)};
}

static struct spare *make_blocks(size_t size) {
    char *bytes = pool_carve(size * list_length(size));
    struct spare *list = NULL;
    for (size_t i = list_length(size); bytes && i-- > 0;) {
        struct spare *spare = (struct spare *)(bytes + i * size);
        struct block_header header = {(uint8_t)__builtin_ctzll(size / SMALLEST_BLOCK),
                                      (uint32_t)size - HEADER};
        memcpy(&spare->kept, &header, sizeof header);
        spare->next = list;
        list = spare;
    }
    return list;
}

void *block_get_slowly(struct worker *worker, unsigned class, size_t size) {
    if (class < BLOCK_CLASSES) {
        struct free_list *cache = &worker->blocks[class];
        bool found = free_list_refill(cache, &tasks->spare_blocks[class],
                                      (size_t)SMALLEST_BLOCK << class, make_blocks);
        return found ? (char *)free_list_take(cache) + HEADER : NULL;
    }
    int saved_errno = errno;
    struct block_header *header = size >> 48 ? NULL : pages_get(size + HEADER);
    errno = saved_errno;
    if (!header)
        return NULL;
    *header = (struct block_header){BLOCK_CLASSES, size & ((UINT64_C(1) << 48) - 1)};
    return header + 1;
}

void block_put_slowly(struct worker *worker, struct block_header *header) {
    size_t size = (size_t)header->room + HEADER;
    if (header->class == BLOCK_CLASSES) {
        pages_put(header, size);
        return;
    }
    free_list_spill(&worker->blocks[header->class], &tasks->spare_blocks[header->class], size);
    free_list_give(&worker->blocks[header->class], header);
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

bool buffer_grow(struct worker *worker, struct buffer *buffer, size_t size) {
    char *larger = size < SIZE_MAX / 2 ? block_get(worker, 2 * buffer->used + size) : NULL;
    if (!larger)
        return false;
    memcpy(larger, buffer->bytes, buffer->used);
    block_put(worker, buffer->bytes);
    buffer->bytes = larger;
    return true;
}
