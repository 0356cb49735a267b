#include "render/report.h"

#include "base/quantity.h"
#include "profile/heat.h"
#include "render/columns.h"
#include "render/output.h"

#include <errno.h>
#include <string.h>

#define FIELD(name) offsetof(struct query, name)

const struct option_row query_table[] = {
    {"format", OPTION_CHOICE, FIELD(format), "text|csv|json|html", "the report's format",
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
        columns_add_users(report, query->columns);
    FOR_EACH (definition, metrics->definitions)
        if (!query->columns && !definition->replaced && definition->call.operation == OP_NUMBER)
            columns_add_users(report, definition->name);
    const char *key = query->flat ? "self" : "total";
    key = query->sort ? query->sort : key;
    report->sort = (enum sort)(choice_parse(key, "name|start") + 1);
    if (report->sort == SORT_METRIC)
        report->sort_key = metric_compile(metrics, key);
    return report;
}

static const struct samples *gather_samples(struct report *report, struct profile *profile) {
    return report->across.count ? samples_gather_reducing(profile, report->metrics)
                                : samples_gather(profile);
}

void report_adopt(struct report *report, struct profile *profile, table_list tables) {
    report->profile = profile;
    report->tables = tables;
    if (!report->samples)
        report->samples = gather_samples(report, profile);
    if (!report->query.columns)
        columns_add_defaults(report);
}

void report_fill(struct report *report, struct profile *profile) {
    const struct query *query = &report->query;
    table_list tables = {0};
    if (profile->ranks > 1)
        columns_plan_ranks(report);
    if (profile->ranks > 1 && query->format == FORMAT_HTML)
        report->metrics->heat = heat_plan(profile);
    if (query->samples) {
        report->samples = gather_samples(report, profile);
        *ARRAY_PUSH(report->job, tables) =
            query->flat ? report->samples->functions : report->samples->stacks;
        if (profile->ranks == 1)
            table_reduce_alone(tables.items[0], report->metrics);
    } else {
        tables = tables_build(
            profile, report->metrics,
            (struct table_request){query->flat, query->threads, .focus = query->focus});
    }
    report_adopt(report, profile, tables);
}

void report_write(struct report *report, FILE *stream, const char *name) {
    static void (*const renderers[])(struct report *, FILE *) = {render_text, render_csv,
                                                                 render_json, render_html};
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
