#include "busy.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

struct interval {
    int64_t start;
    int64_t end;
};

struct busy_block {
    size_t count;
    struct interval intervals[BUSY_BLOCK];
};

static int64_t end_of(const struct busy_block *block) {
    return block->intervals[block->count - 1].end;
}

static void remove_block(struct busy *busy, size_t at) {
    free(busy->blocks[at]);
    memmove(&busy->blocks[at], &busy->blocks[at + 1], (--busy->count - at) * sizeof(void *));
}

static bool insert_block(struct busy *busy, size_t at) {
    struct busy_block *block = malloc(sizeof *block);
    if (!block)
        return false;
    block->count = 0;
    memmove(&busy->blocks[at + 1], &busy->blocks[at], (busy->count++ - at) * sizeof(void *));
    busy->blocks[at] = block;
    return true;
}

static void forget_first_block(struct busy *busy) {
    const struct busy_block *block = busy->blocks[0];
    busy->forgotten_idle += end_of(block) - busy->first - busy->forgotten_span;
    busy->forgotten_span = end_of(block) - busy->first;
    for (size_t i = 0; i < block->count; i++)
        busy->forgotten_idle -= block->intervals[i].end - block->intervals[i].start;
    remove_block(busy, 0);
}

static void add_forgotten(struct busy *busy, int64_t start, int64_t end) {
    int64_t earlier = MAX(busy->first - start, 0);
    busy->first -= earlier;
    busy->forgotten_span += earlier;
    busy->forgotten_idle += earlier;
    int64_t filled = (int64_t)((double)(end - start) / (double)busy->forgotten_span *
                               (double)busy->forgotten_idle);
    busy->forgotten_idle -= filled;
    busy->total += filled;
}

/* The first block that reaches `time`, or else the last. */
static size_t block_for(const struct busy *busy, int64_t time) {
    size_t low = 0;
    for (size_t high = busy->count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (end_of(busy->blocks[middle]) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Takes a block's intervals from `from` on into `joined`, for as long as they touch it. */
static void join(struct busy *busy, struct busy_block *block, size_t from,
                 struct interval *joined) {
    size_t to = from;
    for (; to < block->count && block->intervals[to].start <= joined->end; to++) {
        struct interval other = block->intervals[to];
        *joined = (struct interval){MIN(joined->start, other.start), MAX(joined->end, other.end)};
        busy->total -= other.end - other.start;
    }
    memmove(&block->intervals[from], &block->intervals[to], (block->count - to) * sizeof *joined);
    block->count -= to - from;
}

static bool split(struct busy *busy, size_t at) {
    if (!insert_block(busy, at + 1))
        return false;
    busy->blocks[at]->count = busy->blocks[at + 1]->count = BUSY_BLOCK / 2;
    memcpy(busy->blocks[at + 1]->intervals, &busy->blocks[at]->intervals[BUSY_BLOCK / 2],
           BUSY_BLOCK / 2 * sizeof(struct interval));
    return true;
}

static bool insert(struct busy *busy, struct interval joined) {
    size_t at = block_for(busy, joined.start);
    if (busy->blocks[at]->count == BUSY_BLOCK)
        return split(busy, at) && insert(busy, joined);
    struct busy_block *block = busy->blocks[at];
    size_t place = block->count;
    while (place && block->intervals[place - 1].end >= joined.start)
        place--;
    join(busy, block, place, &joined);
    while (at + 1 < busy->count && busy->blocks[at + 1]->intervals->start <= joined.end) {
        join(busy, busy->blocks[at + 1], 0, &joined);
        if (!busy->blocks[at + 1]->count)
            remove_block(busy, at + 1);
    }
    memmove(&block->intervals[place + 1], &block->intervals[place],
            (block->count++ - place) * sizeof joined);
    block->intervals[place] = joined;
    busy->total += joined.end - joined.start;
    return true;
}

bool busy_add(struct busy *busy, int64_t start, int64_t end, int64_t settled) {
    if (!busy->count) {
        if (!insert_block(busy, 0))
            return false;
        busy->first = start;
        busy->last = end;
    }
    while (busy->count == BUSY_MOST_BLOCKS ||
           (busy->count > BUSY_LEAST_BLOCKS && end_of(busy->blocks[0]) < settled))
        forget_first_block(busy);
    int64_t known = busy->first + busy->forgotten_span;
    if (busy->forgotten_span && start < known) {
        add_forgotten(busy, start, MIN(end, known));
        start = known;
    }
    busy->first = MIN(busy->first, start);
    busy->last = MAX(busy->last, end);
    return end < start || insert(busy, (struct interval){start, end});
}

void busy_clear(struct busy *busy) {
    while (busy->count)
        remove_block(busy, busy->count - 1);
    memset(busy, 0, offsetof(struct busy, blocks));
}
