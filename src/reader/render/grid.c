/* One table as text: names down the left, and aligned columns. The rows of a table in a cell stand
 * under the cell's row, in the columns that have their titles. */
#include "reader/output/output.h"
#include "reader/render/render.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/table/view.h"

#include <math.h>
#include <string.h>

enum {
    BAR_WIDTH = 10,
    GAP = 2,
    WIDEST_NAME = 72,
    NARROWEST_NAME = 24,
    WIDEST_TEXT = 44,
    LONGEST_PATH = 4,
    DEEPEST_DRAWN = 16, /* Deeper rows give their depth as a number. */
};

struct grid_line {
    const struct table *table;
    struct line line;
    uint32_t depth;
};

struct slot {
    const struct column *column;
    int width; /* 0 if it is left out. */
};

struct grid {
    struct arena *arena;
    const struct terminal *terminal;
    const struct table *table;
    struct view view;
    ARRAY(struct grid_line) entries;
    ARRAY(struct slot) slots;
    const struct column *mark;
    const struct column *barred;
    double full_bar;
    int name_width;
    bool more_below[DEEPEST_DRAWN + 1];
};

static void add_entries(struct grid *grid, const struct table *table, struct view view,
                        uint32_t above) {
    FOR_EACH (line, view.lines) {
        if (line->folded && above)
            continue;
        uint32_t depth = above + MAX(table->rows.items[line->row].depth, 1);
        *ARRAY_PUSH(grid->arena, grid->entries) = (struct grid_line){table, *line, depth};
        size_t first = grid->entries.count;
        FOR_EACH (column, table->schema->columns) {
            const struct table *inner = (*column)->inner && (*column)->title && !line->folded
                                            ? table_cell(table, line->row, *column).table
                                            : NULL;
            if (inner)
                add_entries(grid, inner, view_of(inner, true), depth);
        }
        bool last = true;
        for (struct grid_line *entry = grid->entries.items + grid->entries.count;
             entry-- > grid->entries.items + first;) {
            if (entry->depth == depth + 1) {
                entry->line.last = last;
                last = false;
            }
        }
    }
}

static const struct column *titled(const struct table *table, const char *title) {
    FOR_EACH (column, table->schema->columns)
        if ((*column)->title && strcmp((*column)->title, title) == 0)
            return *column;
    return NULL;
}

static struct cell cell_of(const struct grid *grid, const struct grid_line *entry,
                           const struct column *column) {
    if (!entry->line.folded)
        return table_cell(entry->table, entry->line.row, column);
    struct cell sum = {column->flags & ADDS, true, .real = 0};
    for (uint32_t i = 0; sum.present && i < entry->line.count; i++) {
        struct cell cell =
            table_cell(entry->table, grid->view.hidden.items[entry->line.first + i], column);
        sum.real += cell.present ? cell_number(cell) : 0;
        sum.estimated |= cell.estimated;
    }
    return sum;
}

static char *number_text(struct arena *arena, const struct column *column, struct cell cell) {
    double value = cell_number(cell);
    const char *mark = cell.estimated && cell.present ? ESTIMATE_MARK : "";
    if (column->flags & (SPARSE | SIGNED) && !(value < 0 || value > 0))
        return arena_copy(arena, "", 0);
    if (!column->format || !cell.present)
        return arena_format(arena, "%s%s%s", mark, column->flags & SIGNED && value > 0 ? "+" : "",
                            readable(value, column->unit, true).text);
    char *text = format_value(arena, column->format, value);
    return name_safe(arena,
                     arena_format(arena, "%s%s", mark, text + (*mark ? strspn(text, " ") : 0)));
}

static const struct column *column_in(const struct grid *grid, const struct grid_line *entry,
                                      const struct column *column) {
    return entry->table == grid->table ? column : titled(entry->table, column->title);
}

static char *text_of(const struct grid *grid, const struct grid_line *entry,
                     const struct column *column, int room) {
    struct arena *arena = grid->arena;
    column = column_in(grid, entry, column);
    struct cell cell = column ? cell_of(grid, entry, column) : (struct cell){0};
    if (!cell.present && (!column || entry->line.folded || column->unit > UNIT_FLAG))
        return arena_copy(arena, "", 0);
    if (column->unit <= UNIT_FLAG)
        return number_text(arena, column, cell);
    if (column->unit == UNIT_TEXT)
        return column->flags & ESCAPED ? arena_format(arena, "%s", cell.text)
                                       : name_shown(arena, cell.text, room);
    char *text = column->flags & PAIRS ? list_joined(arena, cell.list, room)
                                       : path_joined(arena, cell.list, LONGEST_PATH, room);
    cell_free(column, cell);
    return text;
}

static char *label_of(const struct grid *grid, const struct grid_line *entry, int room) {
    const struct line *line = &entry->line;
    if (line->limited)
        return arena_format(grid->arena, "(%s more)", COUNT(line->folded));
    if (line->folded)
        return arena_format(grid->arena, "(%s small row%s)", COUNT(line->folded),
                            PLURAL(line->folded));
    const char *label = table_label(entry->table, line->row);
    const struct schema *schema = entry->table->schema;
    const char *gap = "";
    if (schema->elided &&
        table_cell(entry->table, line->row, schema_column(schema, schema->elided)).whole)
        gap = unicode_or("… ", "... ");
    char *name = name_shown(grid->arena, *label ? label : "(empty name)", room - shown_width(gap));
    return *gap ? arena_format(grid->arena, "%s%s", gap, name) : name;
}

static int indent_of(const struct grid_line *entry) {
    int depth = (int)entry->depth;
    return depth > DEEPEST_DRAWN ? 2 * (DEEPEST_DRAWN - 1) + snprintf(NULL, 0, "%d ", depth)
                                 : 2 * (depth - 1);
}

static int mark_width(const struct grid *grid, const struct grid_line *entry) {
    bool marked = grid->mark && entry->table == grid->table && !entry->line.folded &&
                  cell_number(cell_of(grid, entry, grid->mark)) > 0;
    return marked ? (int)strlen(grid->mark->title) + 3 : 0;
}

static int width_taken(const struct grid *grid, const struct slot *slot) {
    return slot->width ? GAP + slot->width + (slot->column == grid->barred ? 1 + BAR_WIDTH : 0) : 0;
}

/* On a narrow terminal, the minor columns go from the right, and then names are shortened. The bar
 * goes before they would be narrower than `barred_name`. */
static void fit(struct grid *grid, int room, int barred_name, int least_name) {
    FOR_EACH (slot, grid->slots)
        room -= width_taken(grid, slot);
    for (size_t i = grid->slots.count;
         i-- > 0 && room < MIN(grid->name_width, MAX(least_name, 36));) {
        if (grid->slots.items[i].column->flags & MINOR) {
            room += width_taken(grid, &grid->slots.items[i]);
            grid->slots.items[i].width = 0;
        }
    }
    if (grid->barred && room < MIN(grid->name_width, barred_name)) {
        room += 1 + BAR_WIDTH;
        grid->barred = NULL;
    }
    grid->name_width = MIN(grid->name_width, MAX(room, least_name));
}

static void add_slot(struct grid *grid, const struct column *column) {
    int width = 0;
    bool any = false;
    FOR_EACH (entry, grid->entries) {
        char *text = text_of(grid, entry, column, WIDEST_TEXT);
        width = MAX(width, shown_width(text));
        any |= *text && strcmp(text, "-") != 0;
        arena_free(text);
    }
    if (!any && column->flags & (SPARSE | OPTIONAL))
        return;
    width = MAX(width, shown_width(name_shown(grid->arena, column->title, WIDEST_NAME / 2)));
    *ARRAY_PUSH(grid->arena, grid->slots) = (struct slot){column, MAX(width, 1)};
    if (column->flags & BAR) {
        grid->barred = column;
        grid->full_bar = 0;
        FOR_EACH (entry, grid->entries) {
            double value = cell_number(cell_of(grid, entry, column));
            grid->full_bar = value > grid->full_bar ? value : grid->full_bar;
        }
    } else if (!grid->barred && column->unit == UNIT_PERCENT && !(column->flags & SIGNED)) {
        grid->barred = column;
        grid->full_bar = 100;
    }
}

static const char *names_title(const struct schema *schema) {
    return schema->title ? schema->title : schema->noun;
}

static void measure(struct grid *grid) {
    const struct schema *schema = grid->table->schema;
    /* The user's columns come last. */
    for (unsigned users = 0; users <= METRIC; users += METRIC) {
        FOR_EACH (column, schema->columns) {
            if ((*column)->flags & MARK)
                grid->mark = *column;
            else if ((*column)->title && !(*column)->inner && ((*column)->flags & METRIC) == users)
                add_slot(grid, *column);
        }
    }
    int least_name = NARROWEST_NAME;
    int widest = schema->widest ? schema->widest : WIDEST_NAME;
    grid->name_width = shown_width(names_title(schema));
    FOR_EACH (entry, grid->entries) {
        int fixed = indent_of(entry) + mark_width(grid, entry);
        least_name = MAX(least_name, fixed + NARROWEST_NAME / 2);
        char *label = label_of(grid, entry, MAX(widest - fixed, NARROWEST_NAME / 2));
        grid->name_width = MAX(grid->name_width, fixed + shown_width(label));
        arena_free(label);
    }
    int columns = grid->terminal->columns ? grid->terminal->columns
                  : schema->widest        ? USUAL_COLUMNS
                                          : 0;
    if (columns)
        fit(grid, columns, schema->widest ? MAX(least_name, schema->widest) : least_name,
            least_name);
}

/* Writes a cell, and frees it. Blanks are owed until something follows, so no line ends in them. */
static void put_cell(const struct grid *grid, const struct slot *slot, char *text, int *owed) {
    int spare = MAX(slot->width - shown_width(text), 0);
    int before = slot->column->unit > UNIT_FLAG ? 0 : spare;
    size_t length = strlen(text);
    int after = spare - before;
    for (; length && text[length - 1] == ' '; length--)
        after++;
    *owed += GAP + before;
    if (length) {
        fprintf(grid->terminal->stream, "%*s%.*s", *owed, "", (int)length, text);
        *owed = 0;
    }
    *owed += after;
    arena_free(text);
}

static void put_titles(const struct grid *grid) {
    const char *title = names_title(grid->table->schema);
    terminal_paint(grid->terminal, PAINT_BOLD);
    fputs(title, grid->terminal->stream);
    int owed = grid->name_width - shown_width(title);
    FOR_EACH (slot, grid->slots) {
        if (!slot->width)
            continue;
        put_cell(grid, slot, name_shown(grid->arena, slot->column->title, slot->width), &owed);
        owed += slot->column == grid->barred ? 1 + BAR_WIDTH : 0;
    }
    terminal_paint(grid->terminal, PAINT_NONE);
    fputc('\n', grid->terminal->stream);
}

static void put_branches(struct grid *grid, const struct grid_line *entry) {
    FILE *stream = grid->terminal->stream;
    uint32_t drawn = MIN(entry->depth, DEEPEST_DRAWN);
    grid->more_below[drawn] = !entry->line.last;
    terminal_paint(grid->terminal, PAINT_DIM);
    for (uint32_t level = 2; level < drawn; level++)
        fputs(grid->more_below[level] ? unicode_or("│ ", "| ") : "  ", stream);
    if (drawn > 1)
        fputs(entry->line.last ? unicode_or("└ ", "`-") : unicode_or("├ ", "|-"), stream);
    if (entry->depth > DEEPEST_DRAWN)
        fprintf(stream, "%u ", entry->depth);
}

static void put_bar(const struct grid *grid, const struct grid_line *entry, enum paint paint,
                    enum paint ink, int *owed) {
    const struct column *column = column_in(grid, entry, grid->barred);
    double share = column && grid->full_bar > 0
                       ? cell_number(cell_of(grid, entry, column)) / grid->full_bar
                       : 0;
    int drawn = bar_width(share, BAR_WIDTH);
    if (drawn) {
        fprintf(grid->terminal->stream, "%*s", *owed + 1, "");
        terminal_paint(grid->terminal, paint == PAINT_BOLD ? PAINT_HOT : PAINT_BAR);
        bar_write(grid->terminal->stream, share, BAR_WIDTH);
        terminal_paint(grid->terminal, ink);
    }
    *owed = (drawn ? 0 : *owed + 1) + BAR_WIDTH - drawn;
}

static void put_entry(struct grid *grid, const struct grid_line *entry) {
    const struct terminal *terminal = grid->terminal;
    struct cursor at = table_at(entry->table, entry->line.row);
    enum paint paint = entry->line.folded            ? PAINT_DIM
                       : entry->table->schema->paint ? entry->table->schema->paint(&at)
                                                     : PAINT_NONE;
    enum paint ink = paint == PAINT_BOLD ? PAINT_NONE : paint; /* Only a name is bold. */
    put_branches(grid, entry);
    terminal_paint(terminal, paint);
    int room = grid->name_width - indent_of(entry) - mark_width(grid, entry);
    char *label = label_of(grid, entry, room);
    fputs(label, terminal->stream);
    int owed = MAX(room - shown_width(label), 0);
    arena_free(label);
    if (mark_width(grid, entry)) {
        terminal_paint(terminal, PAINT_WARNING);
        fprintf(terminal->stream, " (%s)", grid->mark->title);
    }
    terminal_paint(terminal, ink);
    FOR_EACH (slot, grid->slots) {
        if (slot->width)
            put_cell(grid, slot, text_of(grid, entry, slot->column, WIDEST_TEXT), &owed);
        if (slot->width && slot->column == grid->barred)
            put_bar(grid, entry, paint, ink, &owed);
    }
    terminal_paint(terminal, PAINT_NONE);
    fputc('\n', terminal->stream);
}

size_t render_grid(const struct table *table, const struct terminal *terminal) {
    struct grid grid = {table->schema->arena, terminal, table, .view = view_of(table, true)};
    add_entries(&grid, table, grid.view, 0);
    if (!grid.entries.count) {
        fprintf(terminal->stream,
                table_has_rows(table) ? "No %s matches the filter.\n" : "No %s was recorded.\n",
                table->schema->noun);
        return 0;
    }
    measure(&grid);
    put_titles(&grid);
    size_t folded = 0;
    FOR_EACH (entry, grid.entries) {
        put_entry(&grid, entry);
        folded += entry->line.limited ? 0 : entry->line.folded;
    }
    arena_free(grid.entries.items);
    view_free(&grid.view);
    return folded;
}
