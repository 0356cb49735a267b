/* A small table of texts, with its columns lined up. */
#pragma once

#include "render/terminal.h"

struct sheet {
    struct job *job;
    ARRAY(const char *) titles;
    ARRAY(const char *) cells;
    ARRAY(enum paint) paints;
};

/* `titles` are parted by "|". Cells are flush right, or left under a title that begins with "<".
 * The first such column is shortened if the terminal is too narrow. */
struct sheet sheet_new(struct job *job, const char *titles);

/* Starts a row. It must be given a cell for each column. */
void sheet_row(struct sheet *sheet, enum paint paint);
void sheet_text(struct sheet *sheet, const char *text);
void sheet_number(struct sheet *sheet, double value, enum unit unit);

void sheet_write(const struct sheet *sheet, const struct terminal *terminal);
