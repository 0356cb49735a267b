#include "reader/timeline/spans.h"

/* Past this many, a span waits for the row that is free first. */
enum {
    MOST_ROWS = 64
};

struct span_row {
    struct lane lane;
    uint32_t next; /* Of the same track. */
};

struct lane *span_row(struct span_rows *rows, uint32_t track, int64_t begin_ns) {
    struct arena *arena = rows->model.arena;
    struct span_row *last = NULL;
    struct lane *earliest = NULL;
    size_t count = 0;
    for (uint32_t at = map_get(&rows->first_of_track, track); at != NONE; at = last->next) {
        last = rows->rows.items[at];
        if (last->lane.time_ns <= begin_ns)
            return &last->lane;
        if (!earliest || last->lane.time_ns < earliest->time_ns)
            earliest = &last->lane;
        count++;
    }
    if (count == MOST_ROWS)
        return earliest;
    if (last)
        last->next = (uint32_t)rows->rows.count;
    else
        map_put(arena, &rows->first_of_track, track, (uint32_t)rows->rows.count);
    struct span_row *row = arena_alloc(arena, 1, sizeof *row);
    *row = (struct span_row){rows->model, NONE};
    *ARRAY_PUSH(arena, rows->rows) = row;
    return &row->lane;
}

void span_rows_finish(struct span_rows *rows) {
    FOR_EACH (row, rows->rows) {
        lane_finish(&(*row)->lane);
        arena_free((*row)->lane.calls.items);
        arena_free(*row);
    }
    arena_free(rows->rows.items);
    map_free(&rows->first_of_track);
}
