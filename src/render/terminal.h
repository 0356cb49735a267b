/* What a text report may draw with, and how wide a name is on the screen. */
#pragma once

#include "render/report.h"

enum paint {
    PAINT_NONE,
    PAINT_BOLD,
    PAINT_DIM,
    PAINT_BAR,
    PAINT_HOT,
    PAINT_WARNING
};

struct terminal {
    FILE *stream;
    bool colour;
    bool unicode;
    int columns; /* 0 if the stream is not a terminal. */
};

struct terminal terminal_of(FILE *stream, enum colour colour);

/* Changes the colour of what follows. */
void terminal_paint(const struct terminal *terminal, enum paint paint);

/* Picks the form that the terminal can show. */
const char *terminal_pick(const struct terminal *terminal, const char *unicode, const char *ascii);

/* The width of a name as put_safe writes it. */
int terminal_width(const char *name);

/* Writes a name, with its middle left out if it is wider than `room`. Returns the width. */
int terminal_put_name(const struct terminal *terminal, const char *name, int room);

/* Writes the last `most` names of a path, each in `room` columns. */
void terminal_put_path(const struct terminal *terminal, const char *const *names, size_t count,
                       size_t most, int room);

/* How many of `width` cells a bar for `share` (0 to 1) reaches into. */
int terminal_bar_width(const struct terminal *terminal, double share, int width);

/* Writes those cells. */
void terminal_put_bar(const struct terminal *terminal, double share, int width);
