#include "render/sheet.h"

#include "render/units.h"

#include <string.h>

enum {
    GAP = 2,
    WIDEST = 72,
    NARROWEST = 16
};

struct sheet sheet_new(struct job *job, const char *titles) {
    struct sheet sheet = {.job = job};
    sheet_row(&sheet, PAINT_BOLD);
    for (char *rest = job_format(job, "%s", titles); rest;) {
        const char *title = strsep(&rest, "|");
        *ARRAY_PUSH(job, sheet.titles) = title;
        sheet_text(&sheet, title + (*title == '<'));
    }
    return sheet;
}

void sheet_row(struct sheet *sheet, enum paint paint) {
    *ARRAY_PUSH(sheet->job, sheet->paints) = paint;
}

void sheet_text(struct sheet *sheet, const char *text) {
    *ARRAY_PUSH(sheet->job, sheet->cells) = job_format(sheet->job, "%s", text);
}

void sheet_number(struct sheet *sheet, double value, enum unit unit) {
    sheet_text(sheet, readable(value, unit, true).text);
}

static int *measure(const struct sheet *sheet, int room) {
    size_t count = sheet->titles.count;
    int *widths = job_alloc(sheet->job, count, sizeof *widths);
    int *flexible = NULL;
    int whole = -GAP;
    for (size_t column = 0; column < count; column++) {
        for (size_t at = column; at < sheet->cells.count; at += count)
            widths[column] = MAX(widths[column], terminal_width(sheet->cells.items[at]));
        widths[column] = MIN(widths[column], WIDEST);
        whole += GAP + widths[column];
        if (!flexible && *sheet->titles.items[column] == '<')
            flexible = &widths[column];
    }
    if (flexible && room && whole > room)
        *flexible = MAX(*flexible - (whole - room), MIN(*flexible, NARROWEST));
    return widths;
}

void sheet_write(const struct sheet *sheet, const struct terminal *terminal) {
    int *widths = measure(sheet, terminal->columns);
    const char **cell = sheet->cells.items;
    FOR_EACH (paint, sheet->paints) {
        terminal_paint(terminal, *paint);
        /* Blanks are owed until something follows, so that no line ends in them. */
        int owed = -GAP;
        for (size_t column = 0; column < sheet->titles.count; column++, cell++) {
            int spare = MAX(widths[column] - terminal_width(*cell), 0);
            int before = *sheet->titles.items[column] == '<' ? 0 : spare;
            size_t length = strlen(*cell);
            while (length && (*cell)[length - 1] == ' ')
                length--;
            owed += GAP + before;
            int written = 0;
            if (length) {
                fprintf(terminal->stream, "%*s", owed, "");
                written = terminal_put_name(terminal, job_copy(sheet->job, *cell, length),
                                            widths[column]);
                owed = 0;
            }
            owed += widths[column] - before - written;
        }
        terminal_paint(terminal, PAINT_NONE);
        fputc('\n', terminal->stream);
    }
    job_free(widths);
}
