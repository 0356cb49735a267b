/* The columns of the text report that suit the regions at hand, and the lines around them. */
#include "base/text.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/topics/regions/regions.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_COUNTER_COLUMNS = 3,
    WIDEST_COUNTER = 48,
};

/* One column stands for all of these. */
#define MPI_COUNTERS "send_count,send_bytes,recv_count,recv_bytes,coll_count,coll_bytes"

struct layout {
    const struct report *report;
    const struct table *all;
    struct schema *schema;
    unsigned flags; /* For each further column. */
    bool has_error_bar;
};

static bool has_estimate(const struct table *table, const struct column *column) {
    for (size_t row = 1; table->estimates && row < table->rows.count; row++)
        if (table_cell(table, row, column).estimated)
            return true;
    return false;
}

/* An error bar follows the first time that has estimates, and a minor one follows the next. */
static void add_error_bar(struct layout *layout, const struct column *column) {
    static const char *const bars[][2] = {{"total", "total_error"},
                                          {"self", "self_error"},
                                          {"t_avg", "total_error/comm_size"},
                                          {"self_avg", "self_error/comm_size"}};
    for (size_t i = 0; i < COUNT_OF(bars); i++) {
        if (strcmp(column->title, bars[i][0]) != 0 || !has_estimate(layout->all, column))
            continue;
        schema_add(layout->schema,
                   (struct column){NULL, ERROR_SIGN, UNIT_TIME,
                                   .flags = SPARSE | (layout->has_error_bar ? MINOR : 0),
                                   .formula = bars[i][1]});
        layout->has_error_bar = true;
    }
}

static bool has_mpi(const struct table *table) {
    FOR_RECORDS (const struct figures, figures, table)
        if (figures->mpi_ns)
            return true;
    return false;
}

/* Each item is a field. A leading ? marks a minor column. None may need a new reduction. */
static void add(struct layout *layout, const char *list) {
    const char *adding =
        layout->report->query.flat ? "calls,self,self_avg,self_share" : "calls,total,t_avg,share";
    for (char *rest = arena_format(layout->schema->arena, "%s", list); rest;) {
        char *item = strsep(&rest, ",");
        struct column column = {.title = item + (*item == '?'),
                                .flags = layout->flags | (*item == '?' ? MINOR : 0)};
        column.expression = metric_compile_built_in(layout->schema, column.title);
        column.unit = patterns_match("t_*", column.title) ? UNIT_TIME : column.expression.unit;
        column.flags |= patterns_match(adding, column.title) ? ADDS : 0;
        /* In an MPI call, the rank that takes longest is the one that came first. */
        if (strcmp(column.title, "slowest") == 0 && has_mpi(layout->all))
            column.title = "max rank";
        add_error_bar(layout, schema_add(layout->schema, column));
    }
}

static void add_times_across(struct layout *layout) {
    const struct query *query = &layout->report->query;
    add(layout, query->samples ? "?samples" : "?calls");
    add(layout, query->flat ? "self_share,self_avg" : "share");
    add(layout, "?t_min,t_avg,t_max,slowest,imbalance");
    bool alike = true;
    FOR_RECORDS (const struct figures, figures, layout->all)
        alike &= figures->ranks == layout->all->ranks;
    add(layout, alike ? "?ranks" : "ranks");
}

static void add_times(struct layout *layout) {
    const struct query *query = &layout->report->query;
    if (query->samples)
        add(layout, query->flat ? "self_samples,self,self_share,samples,?total,?share"
                                : "samples,total,share,self_samples,?self");
    else if (query->instances)
        add(layout, "start,total,share,self");
    else
        add(layout, query->flat ? "calls,self,self_share,total,?share,?mean,?p99"
                                : "calls,total,share,self,?mean,?p99");
    if (layout->report->profile->threads > 1 && !query->samples && !query->threads)
        add(layout, query->instances ? "?tid" : "?threads");
}

static void add_counters(struct layout *layout, bool across) {
    const struct texts *counters = &layout->report->profile->counters;
    const tally_list *totals = &figures_at(layout->all, 0)->counters;
    size_t shown = 0;
    bool communicates = false;
    layout->flags = SPARSE | MINOR;
    FOR_EACH (total, *totals) {
        struct column column = {NULL, counters->items[total->key], UNIT_COUNT,
                                .flags = layout->flags};
        bool is_flop = strcmp(column.title, "flop") == 0;
        if (patterns_match(MPI_COUNTERS, column.title)) {
            communicates = true;
        } else if (is_flop && across) {
            add(layout, "f_avg,f_max,f/s_min,f/s_avg,f/s_total");
        } else if (shown++ < MOST_COUNTER_COLUMNS) {
            *ARRAY_PUSH(layout->schema->arena, column.expression.steps) = (struct step){
                OP_COUNTER, total->key, .column = schema_column_of(layout->schema, UNIT_COUNTERS)};
            schema_add(layout->schema, column);
            if (is_flop)
                add(layout, "f/s");
        }
    }
    if (tally_get(totals, texts_find(counters, "alloc_bytes")))
        add(layout, across ? "m_max" : "m");
    if (communicates)
        add(layout, "mpi_bytes");
}

const char *thread_shown(const struct report *report, uint32_t rank, const char *name, int64_t pid,
                         int64_t tid) {
    struct arena *arena = report->arena;
    const char *before = report->profile->ranks > 1 ? arena_format(arena, "rank %u, ", rank) : "";
    if (tid == ABSENT)
        return arena_format(arena, "%sthreads that cannot be told apart (pid %" PRId64 ")", before,
                            pid);
    return arena_format(arena, "%sthread %s(pid %" PRId64 ", tid %" PRId64 ")", before,
                        *name ? arena_format(arena, "'%s' ", name_safe(arena, name)) : "", pid,
                        tid);
}

static void name_threads(const struct report *report, const struct table *threads) {
    FOR_RECORDS (const struct thread_row, thread, threads) {
        const struct figures *all = figures_at(thread->regions, 0);
        const char *name = table_label(threads, table_row_of(threads, thread));
        NOTE(report->arena, thread->regions->heading, PAINT_BOLD, "%s%s: %s %s",
             thread_shown(report, (uint32_t)thread->rank, name, thread->pid, thread->tid),
             thread->count > 1 ? arena_format(report->arena, " and %s earlier thread%s",
                                              COUNT(thread->count - 1), PLURAL(thread->count - 1))
                               : "",
             ESTIMATE(all->total_ns, UNIT_TIME, all->total_error.estimates),
             report->query.samples ? "sampled" : "in regions");
    }
}

static void list_counters(struct report *report, const tally_list *totals) {
    ARRAY(char) text = {0};
    FOR_EACH (total, *totals) {
        const char *name = report->profile->counters.items[total->key];
        char *item =
            arena_format(report->arena, "%s%s %s", text.count ? ", " : "",
                         name_shown(report->arena, name, WIDEST_COUNTER), COUNT(total->value));
        ARRAY_RESERVE(report->arena, text, text.count + strlen(item) + 1);
        text.count = (size_t)(stpcpy(text.items + text.count, item) - text.items);
    }
    if (text.count)
        NOTE(report->arena, report->footer, PAINT_NONE, "counters: %s", text.items);
}

/* Text gives shares of the working threads' time, and a row for what is outside the regions. */
static void add_time_outside(struct report *report, struct table *table) {
    int64_t outside_ns = report->thread_time_ns - figures_at(table, 0)->total_ns;
    if (outside_ns <= 0 || !table_has_rows(table))
        return;
    figures_at(table, 0)->total_ns = report->thread_time_ns;
    uint32_t name = texts_add(report->arena, &report->profile->names, "(outside regions)");
    if (table_find(table, 0, name) == NONE)
        table_add(
            table, 0, name,
            &(struct timed){{ABSENT, .threads = ABSENT, ABSENT, .total_ns = outside_ns, outside_ns},
                            .order = INT64_MAX});
}

void regions_describe(struct report *report, void *state) {
    const struct regions *regions = state;
    const struct query *query = &report->query;
    struct layout layout = {report, regions->shown,
                            .schema = set_schema(report_set(report, report->main))};
    if (layout.schema->declared == regions_schema.declared && !query->columns) {
        if (layout.schema->peak)
            add_times_across(&layout);
        else
            add_times(&layout);
        add_counters(&layout, layout.schema->peak);
    }
    if (report->thread_time_ns && query->format == FORMAT_TEXT && !query->columns &&
        !query->define && regions->shown == regions->timed.table &&
        layout.schema == regions->shown->schema)
        add_time_outside(report, regions->shown);
    name_threads(report, regions->threads);
    if (report->is_overview && !report->profile->has_own_regions) {
        layout.schema->shown = 0;
        return;
    }
    list_counters(report, &figures_at(regions->shown, 0)->counters);
    if (regions->shown->estimates)
        NOTE(report->arena, *(query->table ? &regions->shown->notes : &report->footer), PAINT_DIM,
             "~ marks an estimate and %s its 95%% error bar; min, max and percentiles are of the "
             "timed calls",
             ERROR_SIGN);
}
