/* Metrics. The input's lines are a list of columns, a sort key, and any number of definitions. */
#include "support.h"

#include "base/text.h"
#include "reader/output/output.h"
#include "reader/topics/regions/regions.h"

#include <math.h>

struct attempt {
    char **lines;
    bool any_counter;
};

static void evaluate(const struct table *table, const struct column *column) {
    for (size_t row = 0; column && column->expression.steps.count && row < table->rows.count;
         row++) {
        struct cursor at = table_at(table, row);
        double value = metric_evaluate(&column->expression, &at);
        EXPECT(!isinf(value) && column_cell(column, &at).present == !isnan(value));
        if (column->format && !isnan(value))
            EXPECT(*format_value(table->schema->arena, column->format, value));
    }
}

static void plan(struct arena *arena, void *data) {
    const struct attempt *attempt = data;
    char **lines = attempt->lines;
    struct profile *profile = profile_of_self(arena, NULL);
    texts_add(arena, &profile->counters, "a cell");
    struct query query = DEFAULT_QUERY;
    query.any_counter = attempt->any_counter;
    query.columns = *lines[0] ? lines[0] : NULL;
    query.sort = lines[1] && *lines[1] ? lines[1] : NULL;
    for (size_t i = 2; lines[1] && lines[i]; i++)
        query.define = query.define
                           ? arena_format(arena, "%s%c%s", query.define, OPTION_LINE_END, lines[i])
                           : lines[i];

    struct table *table = regions_of(report_plan(only_regions, profile, query))->shown;
    struct timed call = {{3, .total_ns = 900, 500, .lengths = {3, 300, .max_ns = 300}}, .tid = 7};
    histogram_add(arena, &call.figures.lengths, 300, 3);
    tally_add(arena, &call.figures.counters, 0, INT64_MIN);
    table_add(table, 0, NONE, &call);
    figures_reduce_alone(table);
    FOR_EACH (column, table->schema->columns)
        evaluate(table, *column);
    evaluate(table, table->schema->choice.sort);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char **lines = lines_of(bytes, size);
    /* Looking for the nearest known name is slow, so most inputs take any name for a counter. */
    if (*lines)
        accepted(plan, &(struct attempt){lines, size % 8 != 0});
    lines_free(lines);
    return 0;
}
