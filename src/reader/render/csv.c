/* Tables as CSV, as RFC 4180 has it, but with plain line ends. */
#include "base/text.h"
#include "reader/output/output.h"
#include "reader/render/render.h"
#include "reader/table/view.h"

#include <stdlib.h>
#include <string.h>

struct csv {
    struct arena *arena;
    FILE *stream;
    bool filled;         /* The line has a cell. */
    tally_list counters; /* Each has a column. */
    struct texts titles;
};

/* Writes names as one cell. In a path, a name's own slashes are escaped. */
static void put_names(FILE *stream, const char *const *names, size_t count, char between,
                      bool escaped) {
    /* A spreadsheet would run a cell that starts like this. A leading apostrophe makes it text,
     * and gets one itself so that names stay distinct. */
    const char *start = count ? names[0] + strspn(names[0], " \n") : "";
    bool guarded = *start && strchr("=+-@\t'", *start);
    bool quoted = guarded || (count > 1 && between == ';');
    for (size_t i = 0; i < count; i++)
        quoted |= strpbrk(names[i], ",;\"\n\t ") != NULL;
    fputs(guarded ? "\"'" : quoted ? "\"" : "", stream);
    for (size_t i = 0; i < count; i++) {
        if (i)
            fputc(between, stream);
        for (const char *text = names[i]; *text;) {
            struct glyph glyph;
            text = glyph_next(text, &glyph);
            if (glyph.code == '\n' || glyph.code == '\t' || (glyph.code == '\\' && escaped))
                fputc((int)glyph.code, stream);
            else if (glyph.code == '"')
                fputs("\"\"", stream);
            else
                fputs(glyph.code == '/' && between == '/' ? "\\x2f" : glyph.text, stream);
        }
    }
    fputs(quoted ? "\"" : "", stream);
}

static void begin_cell(struct csv *csv) {
    if (csv->filled)
        fputc(',', csv->stream);
    csv->filled = true;
}

static void end_line(struct csv *csv) {
    fputc('\n', csv->stream);
    csv->filled = false;
}

/* An outer table gives only the columns that identify its row. */
static bool is_written(const struct column *column, bool is_outer) {
    if (!column->key || column->unit > UNIT_COUNTERS || column->flags & (NO_CSV | ONLY_TOP))
        return false;
    return !is_outer || column_is_key(column);
}

/* Readers find columns by their titles, so one that is taken gets a suffix. */
static void put_title(struct csv *csv, const char *title, const char *suffix) {
    while (texts_find(&csv->titles, title) != NONE)
        title = arena_format(csv->arena, "%s%s", title, suffix);
    texts_add(csv->arena, &csv->titles, title);
    begin_cell(csv);
    put_names(csv->stream, &title, 1, 0, false);
}

static void put_titles(struct csv *csv, const struct schema *schema, bool is_outer) {
    FOR_EACH (item, schema->columns) {
        const struct column *column = *item;
        if (!is_written(column, is_outer))
            continue;
        if (column->unit != UNIT_COUNTERS)
            put_title(csv,
                      is_outer && strcmp(column->key, "name") == 0 ? schema->noun : column->name,
                      column->unit == UNIT_LIST ? "_list" : "_metric");
        FOR_EACH (counter, csv->counters)
            if (column->unit == UNIT_COUNTERS)
                put_title(csv, schema->metrics->counters->items[counter->key], "_counter");
    }
}

static void put_formatted(struct csv *csv, const char *format, double value) {
    char *text = format_value(csv->arena, format, value);
    char *end;
    (void)strtod(text, &end);
    if (end[strspn(end, " ")])
        put_names(csv->stream, (const char *[]){text}, 1, 0, false);
    else
        fputs(text, csv->stream);
    arena_free(text);
}

static void put_cell(struct csv *csv, const struct column *column, struct cell cell) {
    bool escaped = column->flags & ESCAPED;
    if (column->unit == UNIT_TEXT)
        put_names(csv->stream, &cell.text, 1, 0, escaped);
    else if (column->unit > UNIT_TEXT)
        put_names(csv->stream, cell.list.items, cell.list.count,
                  column->unit == UNIT_PATH ? '/' : ';', escaped);
    else if (column->format)
        put_formatted(csv, column->format, cell_number(cell));
    else if (column->unit == UNIT_FLAG)
        fputc(cell_number(cell) != 0 ? '1' : '0', csv->stream);
    else if (cell.is_real)
        put_number(csv->stream, cell.real);
    else
        put_whole(csv->stream, cell.whole);
}

static void put_row(struct csv *csv, const struct part *part, uint32_t row, bool is_outer) {
    if (part->outer)
        put_row(csv, part->outer, part->row, true);
    FOR_EACH (column, part->table->schema->columns) {
        if (!is_written(*column, is_outer))
            continue;
        struct cell cell = table_cell(part->table, row, *column);
        if ((*column)->unit == UNIT_COUNTERS) {
            FOR_EACH (counter, csv->counters) {
                begin_cell(csv);
                put_whole(csv->stream, tally_get(cell.counters, counter->key));
            }
            continue;
        }
        begin_cell(csv);
        if (cell.present)
            put_cell(csv, *column, cell);
        cell_free(*column, cell);
    }
}

void render_csv(struct table_set set, FILE *stream) {
    const struct schema *own = set_schema(set);
    struct csv csv = {own->arena, .stream = stream};
    const struct column *counters = schema_column_of(own, UNIT_COUNTERS);
    FOR_EACH (part, set.parts) {
        struct cell totals = table_cell(part->table, 0, counters);
        for (size_t i = 0; totals.present && i < totals.counters->count; i++)
            tally_add(csv.arena, &csv.counters, totals.counters->items[i].key, 0);
    }
    FOR_EACH (schema, set.schemas)
        put_titles(&csv, *schema, *schema != own);
    end_line(&csv);
    FOR_EACH (part, set.parts) {
        struct view view = view_of(part->table, false);
        FOR_EACH (line, view.lines) {
            put_row(&csv, part, line->row, false);
            end_line(&csv);
        }
        view_free(&view);
    }
}
