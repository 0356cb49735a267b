/* Opens a kind of table: copies its columns, and compiles their formulas. */
#include "reader/table/metric.h"

#include <string.h>

static void enrol(struct schema *schema, struct column *column) {
    column->name = column->key;
    if (column->key && column->group && !(column->flags & METRIC))
        column->name = arena_format(schema->arena, "%s_%s", column->group, column->key);
    if (column->holds)
        column->inner = schema_open(column->holds, schema->metrics, schema->names);
    if (column->merge == MERGE_KEY) {
        column->flags |= IDENTIFIES;
        schema->keyed = true;
    }
    if (column->merge)
        *ARRAY_PUSH(schema->arena, schema->merged) = *column;
    *ARRAY_PUSH(schema->arena, schema->columns) = column;
}

/* One that no format shows is only a name for its formula. */
static void compile(struct schema *schema, struct column *column) {
    if (column->formula && (column->title || (column->flags & NO_DATA) != NO_DATA))
        column->expression = metric_compile_built_in(schema, column->formula);
}

struct schema *schema_open(const struct schema *declared, struct metrics *metrics,
                           struct texts *names) {
    struct arena *arena = metrics->arena;
    struct schema *schema = arena_alloc(arena, 1, sizeof *schema);
    *schema = *declared;
    schema->arena = arena;
    schema->metrics = metrics;
    schema->names = names;
    column_list columns = declared->declared ? declared->declared(arena) : (column_list){0};
    FOR_EACH (column, columns)
        enrol(schema, column);
    FOR_EACH (column, schema->columns)
        compile(schema, *column);
    return schema;
}

struct column *schema_add(struct schema *schema, struct column column) {
    struct column *added = arena_alloc(schema->arena, 1, sizeof *added);
    *added = column;
    compile(schema, added);
    enrol(schema, added);
    return added;
}

struct column *schema_column(const struct schema *schema, const char *name) {
    FOR_EACH (column, schema->columns)
        if (name && (*column)->name && strcmp((*column)->name, name) == 0)
            return *column;
    return NULL;
}

struct column *schema_column_of(const struct schema *schema, enum unit unit) {
    FOR_EACH (column, schema->columns)
        if ((*column)->unit == unit)
            return *column;
    return NULL;
}
