#include "busy.h"

#include "base/compiler.h"

#include <stdbool.h>

static struct interval *next_after(struct busy *busy) {
    return &busy->apart[BUSY_ROOM - busy->after];
}

/* Leaves before the gap the intervals that end before `time`. */
static void move_gap(struct busy *busy, int64_t time) {
    while (busy->before && busy->apart[busy->before - 1].end >= time) {
        busy->after++;
        *next_after(busy) = busy->apart[--busy->before];
    }
    for (; busy->after && next_after(busy)->end < time; busy->after--)
        busy->apart[busy->before++] = *next_after(busy);
}

void busy_add(struct busy *busy, int64_t start, int64_t end) {
    if (busy->before + busy->after == BUSY_ROOM) {
        busy->before = 0;
        busy->after = BUSY_ROOM / 2;
        busy->forgotten_until = next_after(busy)[-1].end;
    }
    if (busy->forgotten_until)
        start = MAX(start, busy->forgotten_until);
    if (end < start)
        return;
    bool any = busy->before || busy->after;
    busy->first = any ? MIN(busy->first, start) : start;
    busy->last = any ? MAX(busy->last, end) : end;
    move_gap(busy, start);
    for (; busy->after && next_after(busy)->start <= end; busy->after--) {
        struct interval joined = *next_after(busy);
        start = MIN(start, joined.start);
        end = MAX(end, joined.end);
        busy->total -= joined.end - joined.start;
    }
    busy->apart[busy->before++] = (struct interval){start, end};
    busy->total += end - start;
}
