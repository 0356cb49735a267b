#include "reader/render/render.h"

#include "reader/output/output.h"

struct listed {
    int64_t rows;
    const char *help;
};

static column_list listed_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("What --table calls it"),
        {"rows", "rows", UNIT_COUNT, "How many rows it has", .at = offsetof(struct listed, rows)},
        {"help", "holds", UNIT_TEXT, "What it holds", .at = offsetof(struct listed, help), ESCAPED},
    };
    return COLUMNS(arena, all);
}

static const struct schema listed_schema =
    TABLE(TABLE_LIST, "table", "The tables that the profile has", listed_columns, struct listed);

static struct table_set list_tables(struct report *report) {
    struct texts *names = &report->profile->names;
    struct table *list = table_new(schema_open(&listed_schema, &report->metrics, names));
    set_list sets = report_sets(report);
    FOR_EACH (set, sets) {
        struct listed listed = {.help = set_schema(*set)->help};
        FOR_EACH (part, set->parts)
            listed.rows += (int64_t)part->table->rows.count - !set_schema(*set)->single;
        if (set_has_rows(*set))
            table_add(list, 0, texts_add(report->arena, names, set->name), &listed);
    }
    return set_of_table(list);
}

void report_write(struct report *report, FILE *stream, const char *name) {
    struct output *buffer = output_buffer(report->arena, stream, name);
    struct terminal terminal = terminal_of(stream, (enum colour)report->query.colour);
    terminal.stream = buffer->stream;
    struct table_set main =
        report_chose(report, TABLE_LIST) ? list_tables(report) : report_set(report, report->main);
    const struct table_set *only = report->query.table ? &main : NULL;
    if (report->query.format == FORMAT_TEXT)
        render_text(report, only, &terminal);
    else if (report->query.format == FORMAT_CSV)
        render_csv(main, buffer->stream);
    else if (report->query.format == FORMAT_JSON)
        render_json(report, only, &(struct json){.stream = buffer->stream});
    else
        render_html(report, only, buffer->stream);
    output_close(report->arena, buffer);
    output_check(report->arena, stream, name);
}

void report_save(struct report *report, const char *path) {
    struct output *output = output_open(report->arena, path);
    report_write(report, output->stream, output->name);
    output_close(report->arena, output);
}
