#include "reader/topics/regions/figures.h"

#include <string.h>

enum {
    HOT_PERCENT = 20 /* A row with this share as self time stands out. */
};

static const void *field_at(const void *record, const struct column *column) {
    return (const char *)record + column->at;
}

static GETTER(get_mean) {
    int64_t calls = ((const struct figures *)at->record)->calls;
    return cell_whole(calls > 0 ? *(const int64_t *)field_at(at->record, column) / calls : ABSENT);
}

static GETTER(get_error) {
    return cell_whole(error_bar_ns(field_at(at->record, column)));
}

static GETTER(get_region_time) {
    const struct figures *top = at->top;
    return (struct cell){true, .estimated = top->total_error.estimates, .whole = top->total_ns};
}

static GETTER(get_all_ranks) {
    return cell_whole(at->table->ranks);
}

/* The cursor's record can be a mere share of the row's. */
static GETTER(get_of_call) {
    const struct timed *timed = table_record(at->table, at->row);
    return cell_whole(timed->tid ? *(const int64_t *)field_at(timed, column) : ABSENT);
}

#define ROW(field) .at = offsetof(struct timed, field)
#define GUESSED(field) .estimate_at = offsetof(struct figures, field)
#define LENGTH(percent) FIGURE(lengths), TIMED, .get = get_percentile, percent
#define FIELD(text) .flags = NO_DATA, .formula = (text)
#define GIB "1073741824"

/* docs/metrics.md lists these as the fields of metrics. */
static column_list columns(struct arena *arena) {
    struct column all[] = {
        PATH_COLUMN("The regions from the outermost down"),
        {"name", NULL, UNIT_TEXT, "The last of those", .flags = IDENTIFIES | NO_JSON,
         .get = get_name},
        {"depth", NULL, UNIT_COUNT, "How many they are", .flags = IDENTIFIES | NO_JSON | NO_FIELD,
         .get = get_depth},
        {"calls", NULL, UNIT_COUNT, "Finished calls", MERGE_SUM, FIGURE(calls), TIMED},
        {"open", "open", UNIT_FLAG, "Whether a call never ended", MERGE_SUM, FIGURE(open_calls),
         MARK | NO_FIELD},
        {"total_ns", NULL, UNIT_TIME, "Time with children", MERGE_SUM, FIGURE(total_ns),
         GUESSED(total_error)},
        {"self_ns", NULL, UNIT_TIME, "Time without them", MERGE_SUM, FIGURE(self_ns),
         GUESSED(self_error)},
        {"min_ns", NULL, UNIT_TIME, "The shortest timed call", LENGTH(0)},
        {"max_ns", NULL, UNIT_TIME, "The longest", LENGTH(100)},
        {"p50_ns", NULL, UNIT_TIME, "The median one", LENGTH(50)},
        {"p90_ns", NULL, UNIT_TIME, "The 90th percentile", LENGTH(90)},
        {"p99_ns", NULL, UNIT_TIME, "The 99th percentile", LENGTH(99)},
        {"mean_ns", NULL, UNIT_TIME, "Total time for a call", FIGURE(total_ns), NO_JSON | NO_FIELD,
         .get = get_mean},
        {"self_mean_ns", NULL, UNIT_TIME, "Self time for a call", FIGURE(self_ns),
         NO_JSON | NO_FIELD, .get = get_mean},
        {"share", NULL, UNIT_PERCENT, "Total time, of the time in regions", .flags = NO_JSON,
         .formula = "100 * total / region_time", .format = "%.4f"},
        {"self_share", NULL, UNIT_PERCENT, "Self time, of the same", .flags = NO_JSON,
         .formula = "100 * self / region_time", .format = "%.4f"},
        {"threads", NULL, UNIT_COUNT, "The threads that ran it", MERGE_SUM, FIGURE(threads), TIMED},
        {"samples", NULL, UNIT_COUNT, "CPU samples, with children", MERGE_SUM, FIGURE(samples)},
        {"self_samples", NULL, UNIT_COUNT, "Without them", MERGE_SUM, FIGURE(self_samples)},
        {"timed_calls", NULL, UNIT_COUNT, "Calls that were timed", FIGURE(lengths.count), TIMED},
        {"total_estimated", NULL, UNIT_FLAG, "Whether the total is an estimate", MERGE_SUM,
         FIGURE(total_error.estimates), NO_FIELD},
        {"total_error_ns", NULL, UNIT_TIME, "Its error bar", FIGURE(total_error), TIMED,
         .get = get_error},
        {"self_estimated", NULL, UNIT_FLAG, "Whether the self time is an estimate", MERGE_SUM,
         FIGURE(self_error.estimates), NO_FIELD},
        {"self_error_ns", NULL, UNIT_TIME, "Its error bar", FIGURE(self_error), TIMED,
         .get = get_error},
        {"start_ns", NULL, UNIT_MOMENT, "When one call began", ROW(order), NO_DATA,
         .get = get_of_call},
        {"tid", NULL, UNIT_ID, "Its thread", ROW(tid), NO_DATA, .get = get_of_call},
        {"counters", NULL, UNIT_COUNTERS, "Each counter, with children", MERGE_SUM,
         FIGURE(counters), TIMED | ALSO_TOP},
        {"time_in_regions_ns", NULL, UNIT_TIME, FIGURE(total_ns), ONLY_TOP},
        {"time_in_regions_estimated", NULL, UNIT_FLAG, FIGURE(total_error.estimates), ONLY_TOP},

        ORDER_COLUMN(ROW(order)),
        {.merge = MERGE_SUM, FIGURE(mpi_estimates)},
        {.merge = MERGE_SUM, FIGURE(total_error.variance), REAL},
        {.merge = MERGE_SUM, FIGURE(total_error.doubt_ns), REAL},
        {.merge = MERGE_SUM, FIGURE(self_error.variance), REAL},
        {.merge = MERGE_SUM, FIGURE(self_error.doubt_ns), REAL},
        {.unit = UNIT_HISTOGRAM, .merge = MERGE_SUM, FIGURE(lengths), TIMED},
        {.unit = UNIT_SPREADS, .merge = MERGE_SUM, ROW(reduced)},
        {"mpi_time_ns", .unit = UNIT_TIME, .merge = MERGE_SUM, FIGURE(mpi_ns), NO_DATA | TIMED,
         GUESSED(mpi_estimates)},
        {"ranks", .unit = UNIT_COUNT, .merge = MERGE_SUM, FIGURE(ranks), NO_DATA},
        {"comm_size", .unit = UNIT_COUNT, .flags = NO_DATA, .get = get_all_ranks},
        {"region_time_ns", .unit = UNIT_TIME, .flags = NO_DATA, .get = get_region_time},
        {"mean_ns", .unit = UNIT_TIME, FIELD("total / calls")},
        {"self_mean_ns", .unit = UNIT_TIME, FIELD("self / calls")},
        {"t", FIELD("total")},
        {"f", .unit = UNIT_GFLOP, FIELD("'flop' / 1e9")},
        {"f/s", .unit = UNIT_GFLOP_RATE, FIELD("f / t")},
        {"f/s_total", .unit = UNIT_GFLOP_RATE, FIELD("f_total / t_max")},
        {"alloc_m", .unit = UNIT_GIB, FIELD("'alloc_bytes' / " GIB)},
        {"free_m", .unit = UNIT_GIB, FIELD("'free_bytes' / " GIB)},
        {"m", .unit = UNIT_GIB, FIELD("alloc_m - free_m")},
        {"comm_count", .unit = UNIT_COUNT, FIELD("'send_count' + 'recv_count'")},
        {"comm_m", .unit = UNIT_GIB, FIELD("('send_bytes' + 'recv_bytes') / " GIB)},
        {"comm_coll_count", .unit = UNIT_COUNT, FIELD("'coll_count'")},
        {"comm_coll_m", .unit = UNIT_GIB, FIELD("'coll_bytes' / " GIB)},
        {"mpi_bytes", .unit = UNIT_BYTES, FIELD("'send_bytes' + 'recv_bytes' + 'coll_bytes'")},
        {"mpi_share", .unit = UNIT_PERCENT, FIELD("100 * mpi_time / total")},
        {"useful_time_ns", .unit = UNIT_TIME, FIELD("total - mpi_time")},
        {"slowest", .unit = UNIT_ID, FIELD("max_rank(total)")},
        {"imbalance", .unit = UNIT_PERCENT, FIELD("100 * (t_max / t_avg - 1)")},
        {"load_balance", .unit = UNIT_PERCENT, FIELD("100 * avg(useful_time) / max(useful_time)")},
        {"comm_efficiency", .unit = UNIT_PERCENT, FIELD("100 * max(useful_time) / t_max")},
    };
    return COLUMNS(arena, all);
}

static enum paint paint(const struct cursor *at) {
    double self_ns = (double)((const struct figures *)at->record)->self_ns;
    double all_ns = (double)((const struct figures *)at->top)->total_ns;
    return self_ns > 0 && self_ns >= all_ns * HOT_PERCENT / 100 ? PAINT_BOLD : PAINT_NONE;
}

const struct schema regions_schema =
    TABLE("regions", "region", "The timed regions", columns, struct timed, .sort = "total_ns",
          .total = "total_ns", .self = "self_ns", .count = "calls", .compared = COMPARED_TIMED,
          .json = "regions", .json_top = "", .paint = paint);

bool figures_are_mpi(const struct figures *figures) {
    return figures->mpi_ns && figures->mpi_ns == figures->total_ns;
}

void figures_add_fields(struct schema *schema) {
    column_list all = columns(schema->arena);
    FOR_EACH (declared, all) {
        struct column column = *declared;
        column.title = NULL;
        column.flags = (column.flags & (NO_FIELD | TIMED | REAL | ONLY_TOP)) | NO_DATA;
        if (column.unit <= UNIT_FLAG || column.merge)
            schema_add(schema, column);
    }
}

void figures_add_across(struct schema *schema) {
    char list[] = "ranks,slowest,imbalance,t_min,t_avg,t_max,f_min,f_avg,f_max,f_total,f/s_min,"
                  "f/s_avg,f/s_max,f/s_total,m_min,m_avg,m_max,self_min,self_avg,self_max,mpi_time,"
                  "load_balance,comm_efficiency";
    /* The counters stay last, so that none takes the title of one of these. */
    struct column *counters = schema_column_of(schema, UNIT_COUNTERS);
    struct column moved = *counters;
    moved.merge = MERGE_NONE;
    counters->key = NULL;
    for (char *rest = list; rest;) {
        const char *field = strsep(&rest, ",");
        struct expression expression = metric_compile_built_in(schema, field);
        schema_add(schema,
                   (struct column){arena_format(schema->arena, "%s%s", field,
                                                expression.unit == UNIT_TIME ? "_ns" : ""),
                                   NULL, expression.unit, "Across the ranks", .flags = METRIC,
                                   "across_ranks", .expression = expression});
    }
    schema_add(schema, moved);
    /* A row's time, as if every rank had spent as long there as the slowest did. */
    schema->peak = schema_add(schema, (struct column){.unit = UNIT_TIME,
                                                      .expression = metric_compile_built_in(
                                                          schema, "t_max * comm_size")});
}
