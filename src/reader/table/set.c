/* Finds the tables that lie in the cells of others. */
#include "reader/table/table.h"

struct table_set set_of_table(const struct table *table) {
    struct table_set set = {.name = table->schema->name};
    *ARRAY_PUSH(table->schema->arena, set.schemas) = table->schema;
    ARRAY_PUSH(table->schema->arena, set.parts)->table = table;
    return set;
}

struct table_set set_within(struct table_set outer, const struct column *column) {
    struct arena *arena = column->inner->arena;
    struct table_set set = {.name = arena_format(arena, "%s.%s", outer.name, column->key)};
    FOR_EACH (schema, outer.schemas)
        *ARRAY_PUSH(arena, set.schemas) = *schema;
    *ARRAY_PUSH(arena, set.schemas) = column->inner;
    FOR_EACH (part, outer.parts) {
        for (uint32_t row = 1; row < part->table->rows.count; row++) {
            const struct table *inner = table_cell(part->table, row, column).table;
            if (inner)
                *ARRAY_PUSH(arena, set.parts) = (struct part){inner, part, row};
        }
    }
    return set;
}

struct schema *set_schema(struct table_set set) {
    return set.schemas.items[set.schemas.count - 1];
}

bool set_has_rows(struct table_set set) {
    FOR_EACH (part, set.parts)
        if (table_has_rows(part->table))
            return true;
    return false;
}
