#include "reader/report/query.h"

#include "base/quantity.h"

#include <string.h>

#define FIELD(name) offsetof(struct query, name)

const struct option_row query_table[] = {
    {"format", OPTION_CHOICE, FIELD(format), REPORT_FORMATS,
     .help = "the report's format: by default that of the file's extension, or text"},
    {"table", OPTION_TEXT, FIELD(table), "NAME", .help = "only this table; 'list' names them"},
    {"flat", OPTION_SWITCH, FIELD(flat), .help = "a row for each name, over all its callers"},
    {"threads", OPTION_SWITCH, FIELD(threads), .help = "a table for each thread"},
    {"samples", OPTION_SWITCH, FIELD(samples),
     .help = "rows for the sampled call stacks, or with --flat for the functions"},
    {"internals", OPTION_SWITCH, FIELD(internals),
     .help = "in the tree, show the frames of start-up, takt, libc, MPI and OpenMP"},
    {"source", OPTION_SWITCH, FIELD(source),
     .help = "in HTML, include the text of the sampled source lines"},
    {"columns", OPTION_LIST, FIELD(columns), "LIST",
     .help = "metrics to show, each with an optional format: calls,t:%.2f,p90"},
    {"define", OPTION_LINES, FIELD(define), "'NAME = EXPR'",
     .help = "add a metric: 'ns_per_cell = 1e9 * t / cells'"},
    {"sort", OPTION_TEXT, FIELD(sort), "KEY", .help = "a metric (largest first), name or start"},
    {"reverse", OPTION_SWITCH, FIELD(reverse), .help = "reverse the sort"},
    {"filter", OPTION_LIST, FIELD(filter), "PATTERNS",
     .help = "show the rows that match, with those above and below them"},
    {"depth", OPTION_COUNT, FIELD(depth), "N", "show this many levels", .least = 1},
    {"fold", OPTION_PERCENT, FIELD(fold), "P%",
     "in text, fold the rows below this share; 0 shows them all", .most = 1000000},
    {"color", OPTION_CHOICE, FIELD(colour), "auto|always|never", "colour in text",
     .initial = "auto"},
    {0},
};

enum format format_for(int64_t format, const char *path) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    if (format < 0 && dot)
        format = strcasecmp(dot, ".htm") == 0 ? FORMAT_HTML : choice_parse(dot + 1, REPORT_FORMATS);
    return (enum format)MAX(format, FORMAT_TEXT);
}

/* A column that holds no number cannot be part of an expression, but it can stand alone. */
static struct column column_for(const struct schema *schema, const char *text) {
    const struct column *own = schema_column(schema, text);
    if (own && own->unit > UNIT_FLAG && own->unit <= UNIT_LIST &&
        texts_find(schema->metrics->counters, text) == NONE)
        return (struct column){.unit = own->unit, .at = own->at, .get = own->get};
    struct expression expression = metric_compile(schema->metrics, text);
    return (struct column){
        .unit = expression.unit, .format = expression.format, .expression = expression};
}

/* JSON has a metric's plain value, and CSV has a time in nanoseconds. */
static void add_metric(struct schema *const *schemas, size_t count, const char *spec,
                       size_t length) {
    struct arena *arena = schemas[0]->arena;
    char *text = arena_copy(arena, spec, length);
    text += strspn(text, " ");
    const char *format = metric_take_format(arena, text);
    for (char *end = strchr(text, 0); end > text && end[-1] == ' ';)
        *--end = 0;
    struct column shown = column_for(schemas[0], text);
    shown.format = format ? format : shown.format;
    shown.title = shown.key = shown.help = text;
    shown.flags = METRIC | NO_JSON;
    if ((shown.unit == UNIT_TIME || shown.unit == UNIT_MOMENT) && !shown.format)
        shown.key = arena_format(arena, "%s_ns", text);
    struct column plain = {text, .help = text, .flags = METRIC | NO_CSV, "metrics",
                           .expression = shown.expression};
    for (size_t i = 0; i < count; i++) {
        schema_add(schemas[i], shown);
        if (shown.unit <= UNIT_FLAG)
            schema_add(schemas[i], plain);
    }
}

static void add_metrics(const struct query *query, struct schema *const *schemas, size_t count) {
    struct metrics *metrics = schemas[0]->metrics;
    for (size_t i = 0; query->columns && i < count; i++) {
        FOR_EACH (column, schemas[i]->columns) {
            (*column)->flags |= (*column)->flags & IDENTIFIES ? 0 : NO_CSV;
            (*column)->title = (*column)->flags & MARK ? (*column)->title : NULL;
        }
    }
    for (const char *list = query->columns; list;) {
        size_t length = metric_span(list, ",");
        add_metric(schemas, count, list, length);
        list = list[length] ? list + length + 1 : NULL;
    }
    FOR_EACH (definition, metrics->definitions)
        if (!query->columns && !definition->replaced && definition->call.operation == OP_NUMBER)
            add_metric(schemas, count, definition->name, strlen(definition->name));
}

/* The names of the metrics that rest on an estimate, among those without the flag `at`. */
static GETTER(get_estimated) {
    struct cell cell = {0};
    FOR_EACH (other, at->table->schema->columns)
        if (at->table->estimates && (*other)->flags & METRIC && !((*other)->flags & column->at) &&
            *other != column && (*other)->key && column_cell(*other, at).estimated)
            *ARRAY_PUSH(at->table->schema->arena, cell.list) = (*other)->key;
    cell.present = cell.list.count;
    return cell;
}

void query_list_estimates(struct schema *schema) {
    bool in_csv = false;
    FOR_EACH (column, schema->columns)
        in_csv |= (*column)->flags & METRIC && !((*column)->flags & NO_CSV);
    struct column list = {"estimated_metrics", NULL,
                          UNIT_LIST,           "The metrics that are estimates",
                          .at = NO_JSON,       NO_CSV | OPTIONAL,
                          .get = get_estimated};
    schema_add(schema, list);
    list.at = NO_CSV;
    list.flags = NO_JSON;
    if (in_csv)
        schema_add(schema, list);
}

void query_apply(const struct query *query, struct schema *const *schemas, size_t count) {
    struct metrics *metrics = schemas[0]->metrics;
    metrics->schema = schemas[0];
    metrics->any_counter = query->any_counter;
    if (query->predefine)
        query->predefine(metrics);
    for (const char *line = query->define; line;) {
        const char *end = strchrnul(line, OPTION_LINE_END);
        metric_define_line(metrics, arena_copy(metrics->arena, line, (size_t)(end - line)));
        line = *end ? end + 1 : NULL;
    }
    int word = query->sort ? choice_parse(query->sort, "name|start") : -1;
    struct choice choice = {NULL,          word == 0,    word == 1,  query->reverse,
                            query->filter, query->depth, query->fold};
    add_metrics(query, schemas, count);
    if (query->sort && word < 0) {
        struct column *key = arena_alloc(metrics->arena, 1, sizeof *key);
        *key = column_for(schemas[0], query->sort);
        key->unit = key->unit <= UNIT_FLAG ? UNIT_NUMBER : key->unit;
        choice.by_name = key->unit > UNIT_TEXT;
        choice.sort = choice.by_name ? NULL : key;
    }
    for (size_t i = 0; i < count; i++) {
        schemas[i]->choice = choice;
        schemas[i]->shown = ALL_ROWS;
        schemas[i]->fold = 0;
    }
}
