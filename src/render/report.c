#include "render/report.h"

#include "base/quantity.h"
#include "render/output.h"

#include <errno.h>
#include <string.h>

#define FIELD(name) offsetof(struct query, name)

enum {
    MOST_COUNTER_COLUMNS = 3
};

const struct option_row query_table[] = {
    {"format", OPTION_CHOICE, FIELD(format), "text|csv|json", "the report's format",
     .initial = "text"},
    {"flat", OPTION_SWITCH, FIELD(flat), .help = "a row for each name, over all its callers"},
    {"threads", OPTION_SWITCH, FIELD(threads), .help = "a table for each thread"},
    {"samples", OPTION_SWITCH, FIELD(samples),
     .help = "rows for the sampled call stacks, or with --flat for the functions"},
    {"columns", OPTION_LIST, FIELD(columns), "LIST",
     .help = "metrics to show, each with an optional format: calls,t:%.2f,p90"},
    {"define", OPTION_LINES, FIELD(define), "'NAME = EXPR'",
     .help = "add a metric: 'ns_per_cell = 1e9 * t / cells'"},
    {"sort", OPTION_TEXT, FIELD(sort), "KEY", .help = "a metric (largest first), name or start"},
    {"reverse", OPTION_SWITCH, FIELD(reverse), .help = "reverse the sort"},
    {"filter", OPTION_LIST, FIELD(filter), "PATTERNS",
     .help = "show the regions that match, with those above and below them"},
    {"depth", OPTION_COUNT, FIELD(depth), "N", "show this many levels", .least = 1},
    {"fold", OPTION_PERCENT, FIELD(fold), "P%",
     "in text, fold the rows below this share; 0 shows them all", .most = 1000000},
    {"color", OPTION_CHOICE, FIELD(colour), "auto|always|never", "colour in text",
     .initial = "auto"},
    {0},
};

static void add_column(struct report *report, const char *spec, size_t length, bool is_users) {
    char *text = job_copy(report->job, spec, length);
    text += strspn(text, " ");
    struct column column = {text, .format = metric_take_format(report->job, text),
                            .is_users = is_users};
    for (char *end = strchr(text, 0); end > text && end[-1] == ' ';)
        *--end = 0;
    column.expression = metric_compile(report->metrics, text);
    if (!column.format)
        column.format = column.expression.format;
    *ARRAY_PUSH(report->job, report->columns) = column;
}

static void add_columns(struct report *report, const char *list, bool is_users) {
    for (;; list++) {
        size_t length = metric_span(list, ",");
        add_column(report, list, length, is_users);
        list += length;
        if (!*list)
            return;
    }
}

struct report *report_plan(struct metrics *metrics, const struct query *query) {
    struct job *job = metrics->job;
    struct report *report = job_alloc(job, 1, sizeof *report);
    *report = (struct report){job, .metrics = metrics, .query = *query};
    if (query->samples && query->threads)
        job_fail(job, EINVAL,
                 "--samples does not go with --threads: stacks are merged over threads");
    for (const char *line = query->define; line;) {
        const char *end = strchrnul(line, OPTION_LINE_END);
        metric_define_line(metrics, job_copy(job, line, (size_t)(end - line)));
        line = *end ? end + 1 : NULL;
    }
    if (query->columns)
        add_columns(report, query->columns, true);
    FOR_EACH (definition, metrics->definitions)
        if (!query->columns && !definition->replaced && definition->call.operation == OP_NUMBER)
            add_columns(report, definition->name, true);
    const char *key = query->flat ? "self" : "total";
    key = query->sort ? query->sort : key;
    report->sort = (enum sort)(choice_parse(key, "name|start") + 1);
    if (report->sort == SORT_METRIC)
        report->sort_key = metric_compile(metrics, key);
    return report;
}

/* Puts the columns that suit the data before the user's. None of them needs a reduction. */
static void add_default_columns(struct report *report) {
    struct job *job = report->job;
    const struct table *all = report->tables.items[0];
    const struct texts *counters = &report->profile->counters;
    const tally_list *totals = &all->rows.items[0].figures.counters;
    __typeof__(report->columns) users = report->columns;
    struct metrics *users_metrics = report->metrics;
    report->columns = (__typeof__(users)){0};
    report->metrics = &(struct metrics){job, .counters = &report->profile->counters};

    if (all->of_samples)
        add_columns(report,
                    all->flat ? "self_samples,self,self_share,samples,total,share"
                              : "samples,total,share,self_samples,self",
                    false);
    else if (all->instances)
        add_columns(report, "start,total,share,self", false);
    else
        add_columns(report,
                    all->flat ? "calls,self,self_share,total,share,mean,p99"
                              : "calls,total,share,self,mean,p99",
                    false);
    if (report->profile->threads > 1 && !all->of_samples && !report->query.threads)
        add_columns(report, all->instances ? "tid" : "threads", false);
    size_t first_sparse = report->columns.count;
    for (size_t i = 0; i < MIN(totals->count, MOST_COUNTER_COLUMNS); i++) {
        uint32_t counter = totals->items[i].key;
        struct column column = {counters->items[counter], .expression.unit = UNIT_COUNT};
        *ARRAY_PUSH(job, column.expression.steps) = (struct step){OP_COUNTER, .index = counter};
        *ARRAY_PUSH(job, report->columns) = column;
        if (strcmp(column.title, "flop") == 0)
            add_columns(report, "f/s", false);
    }
    if (tally_get(totals, texts_find(counters, "alloc_bytes")))
        add_columns(report, "m", false);
    for (size_t i = first_sparse; i < report->columns.count; i++)
        report->columns.items[i].is_sparse = true;
    FOR_EACH (column, users)
        *ARRAY_PUSH(job, report->columns) = *column;
    report->metrics = users_metrics;
}

void report_adopt(struct report *report, struct profile *profile, table_list tables) {
    report->profile = profile;
    report->tables = tables;
    if (!report->samples)
        report->samples = samples_gather(profile);
    if (!report->query.columns)
        add_default_columns(report);
}

void report_fill(struct report *report, struct profile *profile) {
    const struct query *query = &report->query;
    if (query->samples) {
        report->samples = samples_gather(profile);
        table_list tables = {0};
        *ARRAY_PUSH(report->job, tables) = query->flat
                                               ? samples_function_table(profile, report->samples)
                                               : report->samples->stacks;
        table_reduce_alone(tables.items[0], report->metrics);
        report_adopt(report, profile, tables);
        return;
    }
    report_adopt(report, profile,
                 tables_build(profile, report->metrics,
                              (struct table_request){query->flat, query->threads, query->focus}));
}

void report_write(struct report *report, FILE *stream, const char *name) {
    static void (*const renderers[])(struct report *, FILE *) = {render_text, render_csv,
                                                                 render_json};
    struct output *buffer = output_buffer(report->job, stream, name);
    report->destination = stream;
    renderers[report->query.format](report, buffer->stream);
    output_close(report->job, buffer);
    output_check(report->job, stream, name);
}

void report_save(struct report *report, const char *path) {
    struct output *output = output_open(report->job, path);
    report_write(report, output->stream, output->name);
    output_close(report->job, output);
}
