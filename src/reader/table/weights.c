#include "reader/table/weights.h"

#include "base/capped.h"

static const struct schema tree_schema = {.record_size = sizeof(struct weighed), .unique = true};

static uint32_t add(struct table *tree, uint32_t parent, const struct table *table, uint32_t row,
                    struct weighed weighed) {
    uint32_t name = table->rows.items[row].name;
    if (table->schema->label || name == NONE)
        name = texts_add(tree->schema->arena, tree->schema->names, table_label(table, row));
    return table_add(tree, parent, name, &weighed);
}

static uint32_t add_outer(struct table *tree, const struct part *part) {
    return part->outer ? add(tree, add_outer(tree, part->outer), part->outer->table, part->row,
                             (struct weighed){0})
                       : 0;
}

bool set_weighs_time(struct table_set set) {
    const struct column *total = schema_column(set_schema(set), set_schema(set)->total);
    return total && total->unit == UNIT_TIME;
}

struct table *set_weigh(struct table_set set) {
    const struct schema *schema = set_schema(set);
    const struct column *total = schema_column(schema, schema->total);
    const struct column *self = schema_column(schema, schema->self);
    const struct column *count = schema_column(schema, schema->count);
    struct table *tree = table_new(schema_open(&tree_schema, schema->metrics, schema->names));
    FOR_EACH (part, set.parts) {
        const struct table *table = part->table;
        struct cell *whole = &((struct weighed *)tree->records)->total;
        struct cell top = table_cell(table, 0, total);
        *whole = (struct cell){true, .estimated = whole->estimated || top.estimated,
                               .whole = capped_sum(whole->whole, top.present ? top.whole : 0)};
        uint32_t root = add_outer(tree, part);
        uint32_t before = (uint32_t)tree->rows.count - 1;
        for (uint32_t row = !schema->single; table_has_rows(table) && row < table->rows.count;
             row++) {
            struct cell weight = total ? table_cell(table, row, total) : cell_whole(1);
            weight.whole = weight.present ? weight.whole : 0;
            bool nested = table->rows.items[row].depth > 1;
            uint32_t parent = nested ? before + table->rows.items[row].parent : root;
            add(tree, parent, table, row,
                (struct weighed){table, row, table_cell(table, row, count), weight,
                                 self ? table_cell(table, row, self) : weight});
            struct cell *rest = &((struct weighed *)table_record(tree, parent))->self;
            rest->whole =
                nested && !self ? capped_difference(rest->whole, weight.whole) : rest->whole;
        }
    }
    return tree;
}
