/* Files to write to, and names written safely. A failed write fails the arena. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct output {
    FILE *stream;
    const char *name; /* For messages. */
};

struct output *output_open(struct arena *arena, const char *path);

/* For a name of takt's choosing. The file is a new one, so a link in its place is not followed. */
struct output *output_replace(struct arena *arena, const char *path);

/* Gathers small writes for `stream`, which may have no buffer. Closing it leaves `stream` open. */
struct output *output_buffer(struct arena *arena, FILE *stream, const char *name);

void output_close(struct arena *arena, struct output *output);

/* Flushes, and fails the arena if any write to the stream has failed. */
void output_check(struct arena *arena, FILE *stream, const char *name);

/* A message, whose names were escaped when it was made. */
void put_message(FILE *stream, const char *text);

/* A finite number: a whole one in full, and any other with up to 15 digits. */
void put_number(FILE *stream, double value);

void put_whole(FILE *stream, int64_t value);

enum {
    DECIMAL_SIZE = 20
};

/* Writes up to DECIMAL_SIZE characters and no terminator, and returns their end. */
char *append_decimal(char *at, int64_t value);

/* A value in a format that metric_take_format has checked. */
char *format_value(struct arena *arena, const char *format, double value);
