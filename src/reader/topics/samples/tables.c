/* Declares the tables of samples. */
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/table/view.h"
#include "reader/topics/samples/samples.h"

#include <inttypes.h>
#include <string.h>

#define SAMPLING(field) .at = offsetof(struct sampling, field)
#define COUNTED(field) .at = offsetof(struct counted, field)
#define LINE(field) .at = offsetof(struct source_line, field)
#define SET(field) .at = offsetof(struct sample_set, field)
#define RUN(field) .at = offsetof(struct phase_run, field)

/* Each of these records begins with its samples. */
#define SAMPLES(key, help) COLUMN(key, "samples", UNIT_COUNT, help, MERGE_SUM, .at = 0, ADDS)
#define SHARE                                                                                      \
    COLUMN("share", "share", UNIT_PERCENT, "Those, in percent", .at = 0, NO_JSON | ADDS,           \
           .get = get_share)
#define PER_MS                                                                                     \
    COLUMN("per_ms", "per ms", UNIT_NUMBER, "Samples for each millisecond",                        \
           .flags = NO_JSON | MINOR, .formula = "samples / (1000 * duration)")

static column_list summary_columns(struct arena *arena) {
    struct column all[] = {
        SAMPLES("samples", "How many were taken"),
        {"partial_stacks", NULL, UNIT_COUNT, "Those with a cut stack", MERGE_SUM,
         SAMPLING(partial)},
        {"period_ns", NULL, UNIT_TIME, "What one stands for", MERGE_MAX, SAMPLING(period_ns)},
        {"sampled_ns", NULL, UNIT_TIME, "What all stand for", MERGE_SUM, SAMPLING(sampled_ns)},
        {"user_ns", NULL, UNIT_TIME, "The threads' time in user code", SAMPLING(user_ns)},
        {"system_ns", NULL, UNIT_TIME, "In the kernel", SAMPLING(system_ns)},
        {"waiting_ns", NULL, UNIT_TIME, "On no CPU", SAMPLING(waiting_ns)},
        {"timer_only", NULL, UNIT_FLAG, "Whether perf_event was refused", MERGE_MAX,
         SAMPLING(timer_only)},
        {"unsampled_ns", NULL, UNIT_TIME, "CPU time with no samples", SAMPLING(unsampled_ns),
         OPTIONAL},
        {.merge = MERGE_MAX, SAMPLING(whole_run)},
    };
    return COLUMNS(arena, all);
}

static const struct schema summary_schema =
    TABLE("sampling", "sampling", "How much was sampled, and how the threads spent their time",
          summary_columns, struct sampling, .total = "sampled_ns", .single = true,
          .json_top = "sampling");

static column_list caller_columns(struct arena *arena) {
    struct column all[] = {NAME_COLUMN("The caller"),
                           SAMPLES("samples", "The samples under its calls"), SHARE};
    return COLUMNS(arena, all);
}

static const struct schema callers_schema =
    TABLE("callers", "caller", "The callers of each sampled function", caller_columns,
          struct counted, .sort = "samples", .total = "samples");

static GETTER(get_main_caller) {
    const struct function *function = at->record;
    const struct table *callers = function->callers;
    if (!callers)
        return (struct cell){0};
    const struct counted *most = table_record(callers, 1);
    FOR_RECORDS (const struct counted, caller, callers)
        most = caller->samples > most->samples ? caller : most;
    struct arena *arena = callers->schema->arena;
    const char *name = name_shown(arena, table_label(callers, table_row_of(callers, most)), 40);
    double share = percent_of((double)most->samples, (double)function->timed.figures.samples);
    return cell_text(callers->rows.count > 2 ? arena_format(arena, "%s (%.0f%%)", name, share)
                                             : name);
}

static GETTER(get_self_share) {
    return cell_real(percent_of((double)((const struct figures *)at->record)->self_ns,
                                (double)((const struct figures *)at->top)->total_ns));
}

static column_list function_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The function"),
        {"self_samples", NULL, UNIT_COUNT, "Samples in its own code", FIGURE(self_samples)},
        {"total_samples", NULL, UNIT_COUNT, "Samples with it on the stack", FIGURE(samples)},
        {"self_ns", "self", UNIT_TIME, "What the first stand for", FIGURE(self_ns),
         NO_JSON | ADDS | MINOR},
        {"total_ns", NULL, UNIT_TIME, "What the second stand for", FIGURE(total_ns), NO_JSON},
        {"self_share", "share", UNIT_PERCENT, "Self time, in percent", .flags = NO_JSON | ADDS,
         .get = get_self_share},
        {"share", "with callees", UNIT_PERCENT, "Total time, of the same", FIGURE(total_ns),
         NO_JSON, .get = get_share},
        {NULL, "called from", UNIT_TEXT, .flags = ESCAPED | MINOR, .get = get_main_caller},
        {"callers", NULL, UNIT_TABLE, "Its callers", MERGE_SUM,
         .at = offsetof(struct function, callers), .holds = &callers_schema},
    };
    return COLUMNS(arena, all);
}

static const struct schema functions_schema =
    TABLE("functions", "function", "The sampled functions", function_columns, struct function,
          .sort = "self_samples,total_samples", .total = "total_ns", .self = "self_ns",
          .count = "self_samples", .compared = COMPARED_SAMPLED, .json = "functions", .shown = 12,
          .fold = 500, .fold_by = "self_ns");

static column_list stack_columns(struct arena *arena) {
    struct column all[] = {
        PATH_COLUMN("The open regions, and then the functions from the outermost down"),
        NAME_COLUMN("The last of those"),
        {"samples", "samples", UNIT_COUNT, "Samples here and below", FIGURE(samples), ADDS},
        {"total_ns", "total", UNIT_TIME, "What they stand for", FIGURE(total_ns), ADDS},
        {"share", "share", UNIT_PERCENT, "That, in percent", FIGURE(total_ns), ADDS,
         .get = get_share},
        {"self_samples", NULL, UNIT_COUNT, "Samples here alone", FIGURE(self_samples)},
        {"self_ns", "self", UNIT_TIME, "What those stand for", FIGURE(self_ns)},
    };
    return COLUMNS(arena, all);
}

static const struct schema stacks_schema = TABLE(
    "stacks", "frame", "The sampled call stacks, under their regions", stack_columns, struct timed,
    .sort = "total_ns", .total = "total_ns", .self = "self_ns", .count = "self_samples");

static const char *line_label(const struct cursor *at) {
    const struct source_line *line = at->record;
    return arena_format(at->table->schema->arena, "%s:%" PRId64 " in %s", basename(line->file),
                        line->line, line->function);
}

static column_list line_columns(struct arena *arena) {
    struct column all[] = {
        {"function", NULL, UNIT_TEXT, "The function that it is in", MERGE_KEY, LINE(function)},
        {"file", NULL, UNIT_TEXT, "The source file", MERGE_KEY, LINE(file)},
        {"line", NULL, UNIT_ID, "Its number there", MERGE_KEY, LINE(line)},
        SAMPLES("samples", "Samples in its own code"),
        SHARE,
    };
    return COLUMNS(arena, all);
}

#define LINES(help, most)                                                                          \
    TABLE("lines", "line", help, line_columns, struct source_line, .sort = "samples",              \
          .total = "samples", .json = "lines", .shown = (most), .fold = 10000,                     \
          .label = line_label)

static const struct schema lines_schema = LINES("The sampled source lines", 5);
static const struct schema set_lines_schema = LINES("The sampled source lines of each", 2);

static column_list set_function_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The function"),
        SAMPLES("self_samples", "Samples in its own code"),
        SHARE,
        {"total_samples", NULL, UNIT_COUNT, "With it on the stack", MERGE_SUM,
         COUNTED(total_samples)},
        ORDER_COLUMN(COUNTED(order)),
    };
    return COLUMNS(arena, all);
}

static const struct schema set_functions_schema = TABLE(
    "functions", "function", "The sampled functions of each", set_function_columns, struct counted,
    .sort = "self_samples,total_samples", .total = "self_samples", .shown = 5, .fold = 500);

/* In text, the share is that of the rows inside. */
#define SET_COLUMNS                                                                                \
    COLUMN(NULL, "share", UNIT_PERCENT, .flags = SPARSE, .formula = "0"),                          \
        COLUMN("functions", "", UNIT_TABLE, "Its functions", MERGE_SUM, SET(functions),            \
               .holds = &set_functions_schema),                                                    \
        COLUMN("lines", "", UNIT_TABLE, "Its lines", MERGE_SUM, SET(lines),                        \
               .holds = &set_lines_schema)

static column_list region_columns(struct arena *arena) {
    struct column all[] = {NAME_COLUMN("The region"),
                           SAMPLES("samples", "The samples in which it was innermost"),
                           SET_COLUMNS};
    return COLUMNS(arena, all);
}

static const struct schema sampled_regions_schema =
    TABLE("sampled_regions", "region", "The samples of each region's own code", region_columns,
          struct sample_set, .sort = "samples", .total = "samples", .json = "sampled_regions",
          .title = "samples in region", .shown = 5, .fold = 20000);

static column_list phase_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The phase"),
        {"count", "times", UNIT_COUNT, "How often it was open", MERGE_SUM, SET(count), ADDS},
        {"open", "open", UNIT_FLAG, "Whether it still is", MERGE_MAX, SET(open), MARK},
        {"duration_ns", "time", UNIT_TIME, "For how long", MERGE_SUM, SET(duration_ns), ADDS},
        PER_MS,
        SAMPLES("samples", "The samples taken meanwhile"),
        SET_COLUMNS,
    };
    return COLUMNS(arena, all);
}

static const struct schema phases_schema = TABLE(
    "phases", "phase", "The sampling phases, merged by name", phase_columns, struct sample_set,
    .total = "duration_ns", .count = "count", .json = "phases", .shown = 20);

static column_list instance_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The phase"),
        {"pid", NULL, UNIT_ID, "Its process", RUN(pid)},
        {"open", "open", UNIT_FLAG, "Whether it is still open", RUN(open), MARK},
        {"start_ns", "start", UNIT_MOMENT, "When it began", RUN(start_ns)},
        {"duration_ns", "time", UNIT_TIME, "How long it lasted", RUN(duration_ns), ADDS},
        SAMPLES("samples", "The samples taken meanwhile"),
        PER_MS,
    };
    return COLUMNS(arena, all);
}

static const struct schema instances_schema =
    TABLE("phase_instances", "phase", "The sampling phases, one by one", instance_columns,
          struct phase_run, .total = "duration_ns", .unique = true);

static struct table *add_timed(struct report *report, const struct schema *schema) {
    struct table *table = report_add(report, schema);
    figures_add_fields(table->schema);
    table->sampled = true;
    return table;
}

void samples_plan(struct report *report, void *state) {
    struct samples *samples = state;
    samples->summary = report_add(report, &summary_schema);
    samples->functions.table = add_timed(report, &functions_schema);
    samples->functions.heat = regions_of(report)->timed.heat;
    samples->lines = report_add(report, &lines_schema);
    samples->stacks.table = add_timed(report, &stacks_schema);
    samples->regions = report_add(report, &sampled_regions_schema);
    samples->phases = report_add(report, &phases_schema);
    samples->instances = report_add(report, &instances_schema);
    samples->summary->present = samples->functions.table->present = samples->lines->present =
        samples->regions->present = samples->phases->present = true;
    if (report->query.instances) {
        samples->instances->schema->json = samples->instances->schema->name;
        samples->instances->schema->shown = ALL_ROWS;
        samples->instances->present = true;
    }
}
