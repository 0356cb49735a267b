#include "reader/topics/regions/heat.h"

#include <stdlib.h>

enum {
    MOST_COLUMNS = 128,
    MOST_ROWS = 32
};

/* The longest total and self times among a column's ranks, so that one slow rank in thousands still
 * shows. */
struct heat_cell {
    float ns[2];
};

const struct heat *heat_plan(const struct profile *profile) {
    struct heat *heat = arena_alloc(profile->arena, 1, sizeof *heat);
    uint32_t first = profile->sources.items[0].rank;
    uint32_t last = profile->sources.items[profile->sources.count - 1].rank;
    uint32_t step = (last - first) / MOST_COLUMNS + 1;
    *heat = (struct heat){profile->arena, first, last, step, (last - first) / step + 1};
    return heat;
}

void heat_add(const struct heat *heat, struct timed *row, const struct figures *share,
              uint32_t rank) {
    if (!row->heat)
        row->heat = arena_alloc(heat->arena, heat->columns, sizeof *row->heat);
    float *ns = row->heat[(rank - heat->first_rank) / heat->ranks_per_column].ns;
    ns[0] = MAX(ns[0], (float)share->total_ns);
    ns[1] = MAX(ns[1], (float)share->self_ns);
}

struct heat_row {
    const struct timed *timed;
    float longest_ns;
};

static int by_longest(const void *left, const void *right) {
    const struct heat_row *a = left;
    const struct heat_row *b = right;
    return a->longest_ns != b->longest_ns ? COMPARE(b->longest_ns, a->longest_ns)
                                          : COMPARE(a->timed, b->timed);
}

void heat_draw(const struct heat *heat, const struct table *table, bool self, const char *key,
               struct json *json) {
    ARRAY(struct heat_row) rows = {0};
    FOR_RECORDS (const struct timed, timed, table) {
        float longest_ns = 0;
        for (uint32_t i = 0; timed->heat && i < heat->columns; i++)
            longest_ns = MAX(longest_ns, timed->heat[i].ns[self]);
        if (longest_ns > 0)
            *ARRAY_PUSH(heat->arena, rows) = (struct heat_row){timed, longest_ns};
    }
    if (rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, by_longest);
    rows.count = MIN(rows.count, MOST_ROWS);
    json_open(json, key, '[');
    FOR_EACH (row, rows) {
        const struct figures *figures = &row->timed->figures;
        text_list path = table_path(table, table_row_of(table, figures));
        json_open(json, NULL, '{');
        json_texts(json, "path", path.items, path.count, false);
        if ((self ? figures->self_error : figures->total_error).estimates)
            json_flag(json, "estimated", true);
        json_whole(
            json, "avg_ns",
            whole_number((double)(self ? figures->self_ns : figures->total_ns) / table->ranks));
        json_open(json, "ns", '[');
        for (uint32_t i = 0; i < heat->columns; i++)
            json_whole(json, NULL, whole_number(row->timed->heat[i].ns[self]));
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
    arena_free(rows.items);
}
