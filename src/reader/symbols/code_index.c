#include "reader/symbols/code_index.h"

#include <stdlib.h>

void code_index_add(struct arena *arena, code_index *index, uint64_t start, uint64_t end,
                    size_t item) {
    *ARRAY_PUSH(arena, *index) = (struct code_span){start, end, .item = item};
}

static int by_start(const void *left, const void *right) {
    const struct code_span *a = left;
    const struct code_span *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->item, a->item);
}

void code_index_sort(code_index *index) {
    if (index->count)
        qsort(index->items, index->count, sizeof *index->items, by_start);
    uint64_t reach = 0;
    FOR_EACH (span, *index)
        span->reach = reach = MAX(reach, span->end);
}

const struct code_span *code_index_before(const code_index *index, uint64_t address) {
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (index->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &index->items[low - 1] : NULL;
}

const struct code_span *code_index_next(const code_index *index, uint64_t address,
                                        const struct code_span *after) {
    const struct code_span *last = after ? after : code_index_before(index, address);
    for (size_t at = last ? (size_t)(last - index->items) + !after : 0;
         at-- > 0 && index->items[at].reach > address;)
        if (index->items[at].end > address)
            return &index->items[at];
    return NULL;
}
