/* The text report: a heading, the findings, the tables, and a footer. */
#include "reader/output/output.h"
#include "reader/render/render.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/table/view.h"

#include <string.h>

enum {
    MOST_WARNINGS = 24,
    WIDEST_STEP = 48,
};

/* Of a bold note or a warning, only what comes before its first colon is painted. */
void render_notes(note_list notes, const struct terminal *terminal) {
    FOR_EACH (note, notes) {
        const char *rest = note->paint == PAINT_DIM ? NULL : strstr(note->text, ": ");
        int length = (int)(rest ? (size_t)(rest - note->text) : strlen(note->text));
        terminal_paint(terminal, note->paint);
        fprintf(terminal->stream, "%.*s", length, note->text);
        terminal_paint(terminal, PAINT_NONE);
        fprintf(terminal->stream, "%s\n", note->text + length);
    }
}

void render_warnings(const struct texts *warnings, const struct terminal *terminal) {
    for (size_t i = 0; i < MIN(warnings->count, MOST_WARNINGS); i++) {
        terminal_paint(terminal, PAINT_WARNING);
        fputs("warning: ", terminal->stream);
        terminal_paint(terminal, PAINT_NONE);
        put_message(terminal->stream, warnings->items[i]);
        fputc('\n', terminal->stream);
    }
    if (warnings->count > MOST_WARNINGS)
        fprintf(terminal->stream, "and %zu more warnings; --format json lists them all\n",
                warnings->count - MOST_WARNINGS);
}

/* Lines break at spaces, but not between a number and its unit. */
void render_claim(struct arena *arena, const char *text, const struct terminal *terminal) {
    terminal_paint(terminal, PAINT_HOT);
    fputs(unicode_or("▸ ", "* "), terminal->stream);
    terminal_paint(terminal, PAINT_NONE);
    int room = (terminal->columns ? terminal->columns : USUAL_COLUMNS) - 2;
    for (int used = 0; *text; text += *text == ' ') {
        size_t length = strcspn(text, " ");
        if (length && text[length] && text[length - 1] >= '0' && text[length - 1] <= '9')
            length += 1 + strcspn(text + length + 1, " ");
        char *word = arena_copy(arena, text, length);
        int width = shown_width(word);
        bool breaks = used && used + 1 + width > room;
        fprintf(terminal->stream, "%s%s", breaks ? "\n  " : used ? " " : "", word);
        used = breaks || !used ? width : used + 1 + width;
        text += length;
    }
    fputc('\n', terminal->stream);
}

void render_findings(const struct table *findings, const struct terminal *terminal) {
    const struct column *text = schema_column(findings->schema, "text");
    struct view view = view_of(findings, false);
    render_notes(findings->heading, terminal);
    FOR_EACH (line, view.lines)
        render_claim(findings->schema->arena, table_cell(findings, line->row, text).text, terminal);
    fputs(findings->heading.count || view.lines.count ? "\n" : "", terminal->stream);
}

static void put_owner(const struct part *part, const struct terminal *terminal) {
    const struct table *outer = part->outer->table;
    if (part->outer->outer) {
        put_owner(part->outer, terminal);
        fputs(", ", terminal->stream);
    }
    fprintf(terminal->stream, "%s %s", outer->schema->noun,
            name_shown(outer->schema->arena, table_label(outer, part->row), WIDEST_STEP));
}

struct pair {
    const char *value;
    const char *help;
};

static column_list pair_columns(struct arena *arena) {
    struct column all[] = {
        {NULL, "value", UNIT_TEXT, .at = offsetof(struct pair, value), ESCAPED},
        {NULL, "", UNIT_TEXT, .at = offsetof(struct pair, help), ESCAPED | MINOR}};
    return COLUMNS(arena, all);
}

/* A single row is turned on its side, with a line for each column. */
static const struct table *turned(const struct table *table) {
    const struct schema *own = table->schema;
    struct schema schema = TABLE(NULL, own->noun, NULL, pair_columns, struct pair, .unique = true,
                                 .title = own->title);
    struct table *list = table_new(schema_open(&schema, own->metrics, own->names));
    FOR_EACH (item, own->columns) {
        const struct column *column = *item;
        if (!table->present || !column->key || column->flags & NO_CSV || column->unit > UNIT_LIST)
            continue;
        struct cell cell = table_cell(table, 0, column);
        const char *value = "-";
        if (cell.present && column->unit <= UNIT_FLAG)
            value = arena_format(own->arena, "%s",
                                 ESTIMATE(cell_number(cell), column->unit, cell.estimated));
        else if (cell.present && column->unit == UNIT_LIST)
            value = list_joined(own->arena, cell.list, WIDEST_STEP);
        else if (cell.present)
            value = column->unit == UNIT_TEXT ? name_shown(own->arena, cell.text, USUAL_COLUMNS)
                                              : path_joined(own->arena, cell.list, 4, WIDEST_STEP);
        table_add(list, 0, texts_add(own->arena, own->names, column->name),
                  &(struct pair){value, column->flags & METRIC ? "" : column->help});
    }
    return list;
}

static size_t put_table(const struct table *table, bool with_rows,
                        const struct terminal *terminal) {
    render_notes(table->heading, terminal);
    size_t folded =
        with_rows ? render_grid(table->schema->single ? turned(table) : table, terminal) : 0;
    render_notes(table->notes, terminal);
    if (with_rows || table->heading.count || table->notes.count)
        fputc('\n', terminal->stream);
    return folded;
}

static size_t put_set(struct table_set set, const struct terminal *terminal) {
    size_t folded = 0;
    FOR_EACH (part, set.parts) {
        if (part->outer && !part->table->heading.count) {
            terminal_paint(terminal, PAINT_BOLD);
            put_owner(part, terminal);
            terminal_paint(terminal, PAINT_NONE);
            fputc('\n', terminal->stream);
        }
        folded += put_table(part->table, true, terminal);
    }
    if (!set.parts.count)
        fprintf(terminal->stream, "No %s was recorded.\n\n", set_schema(set)->noun);
    return folded;
}

static size_t put_tables(const struct report *report, const struct terminal *terminal) {
    struct table_set main = report_set(report, report->main);
    bool others = false;
    size_t folded = 0;
    FOR_EACH (table, report->tables) {
        bool has_rows = (*table)->schema->shown && table_has_rows(*table);
        others |= has_rows;
        folded += (*table)->schema->leads ? put_table(*table, has_rows, terminal) : 0;
    }
    if (set_schema(main)->shown && (set_has_rows(main) || !others))
        folded += put_set(main, terminal);
    FOR_EACH (table, report->tables)
        if (!report->query.focus && *table != report->findings && !(*table)->schema->leads &&
            (*table)->schema != set_schema(main))
            folded +=
                put_table(*table, (*table)->schema->shown && table_has_rows(*table), terminal);
    return folded;
}

void render_text(const struct report *report, const struct table_set *set,
                 const struct terminal *terminal) {
    if (!set) {
        render_notes(report->heading, terminal);
        fputc('\n', terminal->stream);
        render_findings(report->findings, terminal);
    }
    size_t folded = set ? put_set(*set, terminal) : put_tables(report, terminal);
    note_list notes = {0};
    if (folded)
        NOTE(report->arena, notes, PAINT_DIM, "%s small rows are folded; --fold 0 shows them",
             COUNT(folded));
    render_notes(notes, terminal);
    if (!set)
        render_notes(report->footer, terminal);
    render_warnings(&report->profile->warnings, terminal);
}
