/* Tables as JSON. */
#include "reader/render/render.h"
#include "reader/table/view.h"

#include <stdlib.h>
#include <string.h>

enum which {
    OF_REPORT,
    OF_TOP,
    OF_SET, /* With what only CSV has otherwise. */
    KEYS,   /* Only what identifies the row, to stand before an inner table's cells. */
};

static bool is_written(const struct column *column, enum which which) {
    unsigned flags = column->flags;
    if (!column->key || column->unit > UNIT_TABLE)
        return false;
    if (which == KEYS)
        return column_is_key(column);
    if (which == OF_TOP ? !(flags & (ALSO_TOP | ONLY_TOP)) : flags & ONLY_TOP)
        return false;
    return !(flags & NO_JSON) ||
           (which == OF_SET && !(flags & (NO_CSV | METRIC)) && column->unit != UNIT_LIST);
}

static void put_rows(const struct table *table, const char *key, bool others, struct json *json);
static void put_cells(const struct table *table, size_t row, enum which which, struct json *json);

static void put_numbers(const char *key, const char *ranges, struct json *json) {
    json_open(json, key, '[');
    for (char *at = (char *)ranges; *at >= '0' && *at <= '9'; at += *at == ',') {
        int64_t first = strtoll(at, &at, 10);
        for (int64_t last = *at == '-' ? strtoll(at + 1, &at, 10) : first; first <= last; first++)
            json_whole(json, NULL, first);
    }
    json_close(json, ']');
}

static void put_pairs(struct arena *arena, const char *key, text_list pairs, struct json *json) {
    json_open(json, key, '{');
    FOR_EACH (pair, pairs) {
        size_t length = strcspn(*pair, "=");
        json_text(json, arena_copy(arena, *pair, length), *pair + length + 1, false);
    }
    json_close(json, '}');
}

static void put_cell(const struct schema *schema, const char *key, const struct column *column,
                     struct cell cell, struct json *json) {
    if (!cell.present) {
        json_null(json, key);
    } else if (column->unit == UNIT_TABLE) {
        if (cell.table)
            put_cells(cell.table, 0, OF_TOP, json);
        put_rows(cell.table, key, false, json);
    } else if (column->unit == UNIT_COUNTERS) {
        json_open(json, key, '{');
        FOR_EACH (item, *cell.counters)
            json_whole(json, schema->metrics->counters->items[item->key], item->value);
        json_close(json, '}');
    } else if (column->flags & RANGES) {
        put_numbers(key, cell.text, json);
    } else if (column->flags & PAIRS) {
        put_pairs(schema->arena, key, cell.list, json);
    } else if (column->unit == UNIT_TEXT) {
        json_text(json, key, cell.text, column->flags & ESCAPED);
    } else if (column->unit > UNIT_TEXT) {
        json_texts(json, key, cell.list.items, cell.list.count, column->flags & ESCAPED);
    } else if (column->unit == UNIT_FLAG) {
        json_flag(json, key, cell_number(cell) != 0);
    } else if (cell.is_real) {
        json_real(json, key, cell.real);
    } else {
        json_whole(json, key, cell.whole);
    }
}

static const char *key_of(const struct schema *schema, const struct column *column,
                          enum which which) {
    return which == KEYS && strcmp(column->key, "name") == 0 ? schema->noun : column->key;
}

static void put_cells(const struct table *table, size_t row, enum which which, struct json *json) {
    const char *group = NULL;
    bool is_null = false;
    FOR_EACH (item, table->schema->columns) {
        const struct column *column = *item;
        if (!is_written(column, which))
            continue;
        struct cell cell = table_cell(table, row, column);
        if (column->group != group &&
            (!group || !column->group || strcmp(column->group, group) != 0)) {
            if (group && !is_null)
                json_close(json, '}');
            group = column->group;
            is_null = column->flags & HEADS_GROUP && !cell.present;
            if (is_null)
                json_null(json, group);
            else if (group)
                json_open(json, group, '{');
        }
        if (!is_null && (cell.present || !(column->flags & OPTIONAL)))
            put_cell(table->schema, key_of(table->schema, column, which), column, cell, json);
        cell_free(column, cell);
    }
    if (group && !is_null)
        json_close(json, '}');
}

static void put_rows(const struct table *table, const char *key, bool others, struct json *json) {
    struct view view = table ? view_of(table, false) : (struct view){0};
    json_open(json, key, '[');
    FOR_EACH (line, view.lines) {
        struct cursor at = table_at(table, line->row);
        if (table->schema->is_other && table->schema->is_other(&at) != others)
            continue;
        json_open(json, NULL, '{');
        put_cells(table, line->row, others ? OF_TOP : OF_REPORT, json);
        json_close(json, '}');
    }
    json_close(json, ']');
    view_free(&view);
}

/* Moves from the object `open` of the report to the one that is named by `length` characters. */
static void enter(struct json *json, char open[32], const char *name, size_t length) {
    if (strlen(open) == length && strncmp(open, name, length) == 0)
        return;
    if (*open)
        json_close(json, '}');
    snprintf(open, 32, "%.*s", (int)length, name);
    if (*open)
        json_open(json, open, '{');
}

void render_json_tables(struct table *const *tables, size_t count, struct json *json) {
    char open[32] = "";
    for (size_t i = 0; i < count; i++) {
        const struct table *table = tables[i];
        const struct schema *schema = table->schema;
        if (!table->present && !table_has_rows(table))
            continue;
        if (schema->json_top) {
            enter(json, open, schema->json_top, strlen(schema->json_top));
            put_cells(table, 0, schema->single ? OF_REPORT : OF_TOP, json);
        }
        const char *places[] = {schema->json, schema->json_other};
        for (size_t other = 0; other < COUNT_OF(places) && places[other]; other++) {
            const char *dot = strchr(places[other], '.');
            enter(json, open, places[other], dot ? (size_t)(dot - places[other]) : 0);
            put_rows(table, dot ? dot + 1 : places[other], other, json);
        }
    }
    enter(json, open, "", 0);
}

static void put_columns(struct table_set set, enum which own, struct json *json);

static void put_column(const struct schema *schema, const struct column *column, enum which which,
                       struct json *json) {
    static const char *const units[] = {"number",  "count", "ns",    "ns",       "bytes", "bytes/s",
                                        "percent", "GiB",   "GFLOP", "GFLOP/s",  "id",    "flag",
                                        "text",    "path",  "list",  "counters", "table"};
    static_assert(COUNT_OF(units) == UNIT_TABLE + 1, "a word for each unit");
    json_open(json, NULL, '{');
    json_text(json, "key", key_of(schema, column, which), false);
    if (column->group)
        json_text(json, "group", column->group, false);
    if (column->title || column->flags & (IDENTIFIES | METRIC))
        json_text(json, "title", column->title ? column->title : "", false);
    json_text(json, "unit", column->flags & PAIRS ? "labels" : units[column->unit], false);
    json_text(json, "help", column->help, false);
    if (column == schema_column(schema, schema->total))
        json_flag(json, "weighs", true);
    FOR_EACH (flag, schema->columns)
        if (column->estimate_at && (*flag)->unit == UNIT_FLAG && (*flag)->at == column->estimate_at)
            json_text(json, "estimated_if", (*flag)->key, false);
    if (column->inner) {
        json_open(json, "holds", '{');
        put_columns(
            (struct table_set){column->key, .schemas = {(struct schema *[]){column->inner}, 1}},
            OF_REPORT, json);
        json_close(json, '}');
    }
    json_close(json, '}');
}

static void put_columns(struct table_set set, enum which own, struct json *json) {
    json_text(json, "table", set.name, false);
    json_text(json, "help", set_schema(set)->help, false);
    json_open(json, "columns", '[');
    FOR_EACH (schema, set.schemas) {
        enum which which = *schema == set_schema(set) ? own : KEYS;
        FOR_EACH (column, (*schema)->columns)
            if (is_written(*column, which))
                put_column(*schema, *column, which, json);
    }
    json_close(json, ']');
}

void render_json_columns(struct table_set set, struct json *json) {
    put_columns(set, OF_REPORT, json);
}

static void put_part_row(const struct part *part, uint32_t row, enum which which,
                         struct json *json) {
    if (part->outer)
        put_part_row(part->outer, part->row, KEYS, json);
    put_cells(part->table, row, which, json);
}

static void put_set(struct table_set set, struct json *json) {
    put_columns(set, OF_SET, json);
    json_open(json, "rows", '[');
    FOR_EACH (part, set.parts) {
        struct view view = view_of(part->table, false);
        FOR_EACH (line, view.lines) {
            json_open(json, NULL, '{');
            put_part_row(part, line->row, OF_SET, json);
            json_close(json, '}');
        }
        view_free(&view);
    }
    json_close(json, ']');
}

void render_json(const struct report *report, const struct table_set *set, struct json *json) {
    const struct profile *profile = report->profile;
    json_open(json, NULL, '{');
    json_text(json, "command", profile->command ? profile->command : "", false);
    json_flag(json, "complete", profile->complete);
    json_texts(json, "warnings", profile->warnings.items, profile->warnings.count, true);
    if (set)
        put_set(*set, json);
    else
        render_json_tables(report->tables.items, report->tables.count, json);
    json_close(json, '}');
}
