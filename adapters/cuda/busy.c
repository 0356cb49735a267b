#include "busy.h"

#include "base/compiler.h"

#include <string.h>

/* The first interval that ends at `time` or later. */
static size_t first_reaching(const struct busy *busy, int64_t time) {
    size_t low = 0;
    for (size_t high = busy->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (busy->apart[middle].end < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void busy_add(struct busy *busy, int64_t start, int64_t end) {
    if (busy->count == BUSY_ROOM) {
        busy->count /= 2;
        busy->forgotten_until = busy->apart[busy->count - 1].end;
        memcpy(busy->apart, busy->apart + busy->count, busy->count * sizeof *busy->apart);
    }
    if (busy->forgotten_until)
        start = MAX(start, busy->forgotten_until);
    if (end < start)
        return;
    busy->first = busy->count ? MIN(busy->first, start) : start;
    busy->last = busy->count ? MAX(busy->last, end) : end;
    size_t from = first_reaching(busy, start);
    size_t to = from;
    for (; to < busy->count && busy->apart[to].start <= end; to++) {
        start = MIN(start, busy->apart[to].start);
        end = MAX(end, busy->apart[to].end);
        busy->total -= busy->apart[to].end - busy->apart[to].start;
    }
    memmove(busy->apart + from + 1, busy->apart + to, (busy->count - to) * sizeof *busy->apart);
    busy->count = busy->count + 1 - (to - from);
    busy->apart[from] = (struct interval){start, end};
    busy->total += end - start;
}
