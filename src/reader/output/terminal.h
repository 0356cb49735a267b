/* What text may draw with: colours, bars, and the width of the screen. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum colour {
    COLOUR_AUTO,
    COLOUR_ALWAYS,
    COLOUR_NEVER
};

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
    int columns; /* 0 if the stream is not a terminal. */
};

struct terminal terminal_of(FILE *stream, enum colour colour);

/* Changes the colour of what follows. */
void terminal_paint(const struct terminal *terminal, enum paint paint);

/* Picks the form that the user's locale can show. */
const char *unicode_or(const char *unicode, const char *ascii);

/* How many of `width` cells a bar for `share` (0 to 1) reaches into. */
int bar_width(double share, int width);

/* Writes those cells. */
void bar_write(FILE *stream, double share, int width);
