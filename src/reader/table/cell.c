/* Reads a cell: from its record, from its function, or by evaluating its formula. */
#include "base/capped.h"
#include "reader/table/metric.h"

#include <math.h>

struct cell cell_whole(int64_t value) {
    return (struct cell){value != ABSENT, .whole = value};
}

struct cell cell_real(double value) {
    return (struct cell){isfinite(value), true, .real = value};
}

struct cell cell_text(const char *text) {
    return (struct cell){text != NULL, .text = text};
}

double cell_number(struct cell cell) {
    if (!cell.present)
        return NAN;
    return cell.is_real ? cell.real : (double)cell.whole;
}

static struct cell stored_cell(const struct column *column, const void *field) {
    switch (column->unit) {
    case UNIT_TEXT:
        return cell_text(*(const char *const *)field);
    case UNIT_PATH:
    case UNIT_LIST:
        return (struct cell){((const text_list *)field)->count || !(column->flags & NULL_IF_EMPTY),
                             .list = *(const text_list *)field};
    case UNIT_COUNTERS:
        return (struct cell){true, .counters = field};
    case UNIT_TABLE:
        return (struct cell){true, .table = *(struct table *const *)field};
    default:
        break;
    }
    if (!(column->flags & REAL))
        return cell_whole(*(const int64_t *)field);
    double value = *(const double *)field;
    return column->unit == UNIT_TIME && !isnan(value) ? cell_whole(whole_number(value))
                                                      : cell_real(value);
}

static struct cell computed_cell(const struct column *column, const struct cursor *at) {
    double value = metric_evaluate(&column->expression, at);
    bool in_ns = (column->unit == UNIT_TIME || column->unit == UNIT_MOMENT) && !column->format;
    struct cell cell = in_ns && !isnan(value)
                           ? cell_whole(MAX(whole_number(value * 1e9), -INT64_MAX))
                           : cell_real(value);
    cell.estimated = at->table->estimates && metric_is_estimate(&column->expression, at);
    return cell;
}

struct cell column_cell(const struct column *column, const struct cursor *at) {
    if (column->expression.steps.count)
        return computed_cell(column, at);
    const char *record = at->record;
    struct cell cell =
        column->get ? column->get(at, column) : stored_cell(column, record + column->at);
    if (column->estimate_at)
        cell.estimated |= *(const int64_t *)(record + column->estimate_at) != 0;
    return cell;
}

bool column_is_key(const struct column *column) {
    return (column->flags & (IDENTIFIES | NO_CSV)) == IDENTIFIES && column->unit != UNIT_PATH;
}

void cell_free(const struct column *column, struct cell cell) {
    if (column->get && (column->unit == UNIT_PATH || column->unit == UNIT_LIST))
        arena_free(cell.list.items);
}

GETTER(get_name) {
    uint32_t name = at->table->rows.items[at->row].name;
    return cell_text(name == NONE ? NULL : at->table->schema->names->items[name]);
}

GETTER(get_path) {
    return (struct cell){true, .list = table_path(at->table, at->row)};
}

GETTER(get_depth) {
    return cell_whole(at->table->rows.items[at->row].depth);
}

GETTER(get_share) {
    int64_t part = *(const int64_t *)((const char *)at->record + column->at);
    int64_t whole = *(const int64_t *)((const char *)at->top + column->at);
    return cell_real(whole > 0 && part != ABSENT ? 100 * (double)part / (double)whole : NAN);
}

GETTER(get_percentile) {
    const struct histogram *lengths = (const void *)((const char *)at->record + column->at);
    if (!lengths->count)
        return (struct cell){0};
    return cell_whole(column->argument < 100 ? histogram_percentile(lengths, column->argument)
                                             : lengths->max_ns);
}
