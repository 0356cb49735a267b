#include "reader/table/view.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Unless told otherwise, a table of more rows than this folds those under half a percent. */
enum {
    LONG_TABLE = 40,
    USUAL_FOLD = 5000,
    MOST_OUTLIERS = 10,
    MOST_KEYS = 8,
};

union sort_value {
    double number;
    const char *text;
};

struct place {
    uint32_t rows;     /* Shown in its subtree, itself included. */
    uint32_t children; /* Where its children start in the sorted order. */
    bool inside;       /* It or an ancestor matches the filter. */
    bool notable;      /* It or a descendant is too heavy to fold, or is marked. */
    bool kept;         /* It is shown even past the limit on rows. */
};

struct viewer {
    const struct table *table;
    struct arena *arena;
    struct choice choice;
    const struct column *keys[MOST_KEYS + 2]; /* To sort by. NULL stands for the label. */
    size_t key_count;
    union sort_value *values; /* Of each key, row by row. */
    size_t most;
    struct place *places;
    ARRAY(uint32_t) order;
    struct view view;
};

static void find_keys(struct viewer *viewer) {
    const struct schema *schema = viewer->table->schema;
    const struct choice *choice = &viewer->choice;
    const struct column **key = viewer->keys;
    bool chosen = choice->sort || choice->by_name || choice->by_start;
    if (choice->sort || choice->by_name)
        *key++ = choice->sort;
    char list[128];
    text_copy(list, sizeof list, schema->sort && !chosen ? schema->sort : "");
    for (char *rest = list; rest && *rest;)
        *key++ = schema_column(schema, strsep(&rest, ","));
    *key = schema_column(schema, "order");
    viewer->key_count = (size_t)(key - viewer->keys) + (*key != NULL);
}

static bool is_text(const struct column *key) {
    return !key || key->unit == UNIT_TEXT;
}

/* Whatever the user sorts by is an amount. */
static union sort_value value_of(const struct viewer *viewer, const struct column *key,
                                 uint32_t row) {
    if (!key)
        return (union sort_value){.text = table_label(viewer->table, row)};
    struct cell cell = table_cell(viewer->table, row, key);
    if (is_text(key))
        return (union sort_value){.text = cell.text};
    bool rises = (key->unit == UNIT_ID || key->unit == UNIT_MOMENT) && key != viewer->choice.sort;
    return (union sort_value){rises ? cell_number(cell) : -cell_number(cell)};
}

static int by_parent_then_keys(const void *left, const void *right, void *data) {
    const struct viewer *viewer = data;
    const struct table *table = viewer->table;
    uint32_t i = *(const uint32_t *)left;
    uint32_t j = *(const uint32_t *)right;
    if (table->rows.items[i].parent != table->rows.items[j].parent)
        return COMPARE(table->rows.items[i].parent, table->rows.items[j].parent);
    int order = 0;
    for (size_t key = 0; !order && key < viewer->key_count; key++) {
        union sort_value x = viewer->values[i * viewer->key_count + key];
        union sort_value y = viewer->values[j * viewer->key_count + key];
        if (is_text(viewer->keys[key]))
            order = x.text && y.text ? strcmp(x.text, y.text) : COMPARE(!x.text, !y.text);
        else if (!isnan(x.number) != !isnan(y.number))
            return isnan(x.number) ? 1 : -1;
        else
            order = COMPARE(x.number, y.number);
    }
    order = order ? order : COMPARE(i, j);
    return viewer->choice.reverse ? -order : order;
}

static void choose(struct viewer *viewer) {
    const struct table *table = viewer->table;
    const struct choice *choice = &viewer->choice;
    const struct row *rows = table->rows.items;
    struct place *places = arena_alloc(viewer->arena, table->rows.count, sizeof *places);
    viewer->places = places;
    find_keys(viewer);
    size_t keys = viewer->key_count;
    viewer->values = arena_alloc(viewer->arena, table->rows.count * keys, sizeof *viewer->values);
    places[0].inside = !choice->filter;
    for (uint32_t i = 1; i < table->rows.count; i++)
        places[i].inside =
            places[rows[i].parent].inside || patterns_match(choice->filter, table_label(table, i));
    for (uint32_t i = (uint32_t)table->rows.count; --i > 0;) {
        if (!places[i].inside && !places[i].rows)
            continue;
        places[rows[i].parent].rows += ++places[i].rows;
        if (choice->depth && rows[i].depth > choice->depth)
            continue;
        *ARRAY_PUSH(viewer->arena, viewer->order) = i;
        for (size_t key = 0; key < keys; key++)
            viewer->values[i * keys + key] = value_of(viewer, viewer->keys[key], i);
    }
    if (viewer->order.count)
        qsort_r(viewer->order.items, viewer->order.count, sizeof(uint32_t), by_parent_then_keys,
                viewer);
    arena_free(viewer->values);
    for (size_t i = viewer->order.count; i-- > 0;)
        places[rows[viewer->order.items[i]].parent].children = (uint32_t)i;
}

static double number_in(const struct table *table, size_t row, const struct column *column) {
    return cell_number(table_cell(table, row, column));
}

/* Among thousands of ranks, nearly every row has one that was interrupted in it. Returns the peak
 * that keeps the heaviest few of the rows that are light on average. */
static double outlier_peak(const struct viewer *viewer, const struct column *weight, double least) {
    const struct table *table = viewer->table;
    double heaviest[MOST_OUTLIERS + 1] = {0};
    FOR_EACH (row, viewer->order) {
        size_t at = MOST_OUTLIERS;
        double peak = number_in(table, *row, weight) < least
                          ? number_in(table, *row, table->schema->peak)
                          : 0;
        for (; at > 0 && heaviest[at - 1] < peak; at--)
            heaviest[at] = heaviest[at - 1];
        heaviest[at] = peak;
    }
    return MAX(heaviest[MOST_OUTLIERS - 1], least);
}

static void mark_notable(struct viewer *viewer, bool folds) {
    const struct table *table = viewer->table;
    const struct schema *schema = table->schema;
    const struct choice *choice = &viewer->choice;
    bool chosen = choice->filter || choice->sort || choice->by_name || choice->by_start;
    int64_t fold = choice->fold ? choice->fold : schema->fold;
    if (fold < 0)
        fold = viewer->order.count > LONG_TABLE && !chosen ? USUAL_FOLD : 0;
    const struct column *total = schema_column(schema, schema->total);
    const struct column *weight = schema->fold_by ? schema_column(schema, schema->fold_by) : total;
    const struct column *mark = NULL;
    FOR_EACH (column, schema->columns)
        mark = (*column)->flags & MARK ? *column : mark;
    double least = folds && total ? number_in(table, 0, total) * (double)fold / 1e6 : 0;
    double least_peak = choice->fold < 0 && least > 0 ? outlier_peak(viewer, weight, least) : least;
    for (size_t i = table->rows.count; --i > 0;) {
        struct place *place = &viewer->places[i];
        struct cursor at = table_at(table, i);
        place->kept = folds && schema->paint && schema->paint(&at) == PAINT_HOT;
        place->notable |= !(least > 0) || number_in(table, i, weight) >= least ||
                          number_in(table, i, schema->peak) >= least_peak ||
                          number_in(table, i, mark) > 0;
        viewer->places[table->rows.items[i].parent].notable |= place->notable;
    }
}

static bool is_past_limit(const struct viewer *viewer, size_t position, size_t count) {
    size_t last = viewer->table->schema->shows_ends ? viewer->most / 2 : 0;
    return position >= viewer->most - last && position + last < count;
}

/* Pushes the lines of a row's children on the stack, the last one first. */
static void push_children(struct viewer *viewer, uint32_t parent, struct view *stack) {
    const uint32_t *order = viewer->order.items;
    size_t first = viewer->places[parent].children;
    size_t end = first;
    while (end < viewer->order.count && viewer->table->rows.items[order[end]].parent == parent)
        end++;
    struct line fold = {.first = (uint32_t)viewer->view.hidden.count};
    for (size_t i = first; i < end; i++) {
        struct place *place = &viewer->places[order[i]];
        bool limited =
            place->notable && !place->kept && is_past_limit(viewer, i - first, end - first);
        place->notable &= !limited;
        if (place->notable)
            continue;
        *ARRAY_PUSH(viewer->arena, viewer->view.hidden) = fold.row = order[i];
        fold.count++;
        fold.folded += place->rows;
        fold.limited |= limited;
    }
    /* A line for one row would take as much room as that row. */
    bool drops = viewer->table->schema->fold;
    bool folds = fold.limited || (fold.folded > 1 && !drops);
    size_t bottom = stack->lines.count;
    if (folds)
        *ARRAY_PUSH(viewer->arena, stack->lines) = fold;
    while (end-- > first)
        if ((!folds && !drops) || viewer->places[order[end]].notable)
            *ARRAY_PUSH(viewer->arena, stack->lines) = (struct line){.row = order[end]};
    if (stack->lines.count > bottom)
        stack->lines.items[bottom].last = true;
}

struct view view_of(const struct table *table, bool folds) {
    const struct schema *schema = table->schema;
    struct viewer viewer = {table, schema->arena, schema->choice,
                            .most = folds && schema->shown ? schema->shown : ALL_ROWS};
    if (schema->single && table->present)
        *ARRAY_PUSH(viewer.arena, viewer.view.lines) = (struct line){.last = true};
    choose(&viewer);
    mark_notable(&viewer, folds);
    struct view stack = {0};
    push_children(&viewer, 0, &stack);
    while (stack.lines.count) {
        struct line line = stack.lines.items[--stack.lines.count];
        *ARRAY_PUSH(viewer.arena, viewer.view.lines) = line;
        if (!line.folded)
            push_children(&viewer, line.row, &stack);
    }
    view_free(&stack);
    arena_free(viewer.order.items);
    arena_free(viewer.places);
    return viewer.view;
}

void view_free(struct view *view) {
    arena_free(view->lines.items);
    arena_free(view->hidden.items);
}

void table_trim(struct table *table) {
    struct schema *schema = table->schema;
    if (!schema->most || table->rows.count <= schema->most + 1)
        return;
    struct viewer viewer = {table, .arena = schema->arena};
    choose(&viewer);
    struct table *kept = table_new(schema);
    memcpy(kept->records, table->records, table->stride);
    viewer.order.count = MIN(viewer.order.count, schema->most);
    FOR_EACH (row, viewer.order)
        table_add(kept, 0, table->rows.items[*row].name, table_record(table, *row));
    arena_free(viewer.order.items);
    arena_free(viewer.places);
    arena_free(table->rows.items);
    arena_free(table->records);
    map_free(&table->by_key);
    table->rows = kept->rows;
    table->records = kept->records;
    table->by_key = kept->by_key;
    arena_free(kept);
}
