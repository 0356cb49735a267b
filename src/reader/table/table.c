#include "reader/table/table.h"

#include "base/hash.h"

#include <string.h>

static uint32_t append(struct table *table, uint32_t parent, uint32_t name) {
    struct arena *arena = table->schema->arena;
    struct row row = {parent, name, parent == NONE ? 0 : table->rows.items[parent].depth + 1};
    *ARRAY_PUSH(arena, table->rows) = row;
    table->records = arena_reserve(arena, table->records, table->rows.count, table->stride);
    return (uint32_t)table->rows.count - 1;
}

struct table *table_new(struct schema *schema) {
    struct table *table = arena_alloc(schema->arena, 1, sizeof *table);
    *table = (struct table){schema, .stride = schema->record_size, .ranks = 1};
    append(table, NONE, NONE);
    return table;
}

struct table *table_inner(struct table *table, uint32_t row, size_t at) {
    struct table **inner = (struct table **)((char *)table_record(table, row) + at);
    for (struct column **column = table->schema->columns.items; !*inner; column++)
        if ((*column)->inner && (*column)->at == at)
            *inner = table_new((*column)->inner);
    return *inner;
}

bool table_has_rows(const struct table *table) {
    return table && (table->schema->single ? table->present : table->rows.count > 1);
}

uint32_t table_row_of(const struct table *table, const void *record) {
    return (uint32_t)((size_t)((const char *)record - table->records) / table->stride);
}

struct cursor table_at(const struct table *table, size_t row) {
    return (struct cursor){table, (uint32_t)row, table_record(table, row), table->records};
}

struct cell table_cell(const struct table *table, size_t row, const struct column *column) {
    struct cursor at = table_at(table, row);
    return column ? column_cell(column, &at) : (struct cell){0};
}

uint32_t table_find(const struct table *table, uint32_t parent, uint32_t name) {
    return map_get(&table->by_key, (uint64_t)parent << 32 | name);
}

static uint32_t row_with_key(struct table *table, uint64_t key, uint32_t parent, uint32_t name) {
    uint32_t row = map_get(&table->by_key, key);
    if (row == NONE)
        map_put(table->schema->arena, &table->by_key, key, row = append(table, parent, name));
    return row;
}

uint32_t table_row(struct table *table, uint32_t parent, uint32_t name) {
    return row_with_key(table, (uint64_t)parent << 32 | name, parent, name);
}

static uint64_t key_of(const struct schema *schema, uint64_t key, const char *record) {
    FOR_EACH (column, schema->merged) {
        if (!schema->keyed || column->merge != MERGE_KEY)
            continue;
        const char *text = column->unit == UNIT_TEXT ? *(char **)(record + column->at) : NULL;
        key = hash_word(key + 1) ^
              (text ? hash_text(text, strlen(text)) : load_word(record + column->at));
    }
    return key;
}

uint32_t table_add(struct table *table, uint32_t parent, uint32_t name, void *record) {
    const struct schema *schema = table->schema;
    size_t count = table->rows.count;
    uint64_t key = key_of(schema, (uint64_t)parent << 32 | name, record);
    uint32_t row =
        schema->unique ? append(table, parent, name) : row_with_key(table, key, parent, name);
    if (row == count)
        memcpy(table_record(table, row), record, table->stride);
    else
        record_merge(schema, table_record(table, row), record, table->stride);
    return row;
}

void table_filter(struct table *table, bool (*keeps)(void *record, void *data), void *data) {
    size_t kept = 1;
    for (size_t row = 1; row < table->rows.count; row++) {
        if (!keeps(table_record(table, row), data))
            continue;
        memmove(table_record(table, kept), table_record(table, row), table->stride);
        table->rows.items[kept++] = table->rows.items[row];
    }
    table->rows.count = kept;
    map_free(&table->by_key);
}

void table_share_rows(struct table *table, const struct table *from) {
    struct schema *schema = table->schema;
    *table = *from;
    table->schema = schema;
    table->present = true;
}

const char *table_label(const struct table *table, uint32_t row) {
    const struct schema *schema = table->schema;
    struct cursor at = table_at(table, row);
    if (schema->label)
        return schema->label(&at);
    const char *name = get_name(&at, NULL).text;
    return name ? name : schema->noun;
}

text_list table_path(const struct table *table, uint32_t row) {
    size_t depth = table->rows.items[row].depth;
    text_list path = {arena_alloc(table->schema->arena, depth, sizeof(char *)), depth};
    for (; depth; row = table->rows.items[row].parent)
        path.items[--depth] = table_label(table, row);
    return path;
}
