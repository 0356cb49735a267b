#include "reader/output/output.h"

#include "base/system.h"
#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

static void release(void *memory) {
    struct output *output = memory;
    if (output->stream)
        fclose(output->stream);
}

static _Noreturn void fail(struct arena *arena, int error, const char *name) {
    error = error ? error : EIO;
    arena_fail(arena, error, "cannot write to %s: %s", name, error_text(error));
}

static struct output *open_as(struct arena *arena, const char *path, const char *mode) {
    struct output *output = arena_resource(arena, sizeof *output, release);
    output->name = arena_format(arena, "'%s'", arena_quote(arena, path));
    output->stream = fopen(path, mode);
    if (!output->stream)
        fail(arena, errno, output->name);
    return output;
}

struct output *output_open(struct arena *arena, const char *path) {
    return open_as(arena, path, "we");
}

struct output *output_replace(struct arena *arena, const char *path) {
    unlink(path);
    return open_as(arena, path, "wxe");
}

static ssize_t pass_on(void *stream, const char *bytes, size_t size) {
    return fwrite(bytes, 1, size, stream) == size && !ferror(stream) ? (ssize_t)size : 0;
}

struct output *output_buffer(struct arena *arena, FILE *stream, const char *name) {
    enum {
        BUFFER_SIZE = 64 << 10
    };
    struct output *output = arena_resource(arena, sizeof *output + BUFFER_SIZE, release);
    output->name = name;
    output->stream = fopencookie(stream, "w", (cookie_io_functions_t){.write = pass_on});
    if (!output->stream)
        fail(arena, ENOMEM, name);
    __fsetlocking(output->stream, FSETLOCKING_BYCALLER);
    setvbuf(output->stream, (char *)(output + 1), _IOFBF, BUFFER_SIZE);
    return output;
}

void output_check(struct arena *arena, FILE *stream, const char *name) {
    if (fflush(stream) != 0 || ferror(stream))
        fail(arena, errno, name);
}

void output_close(struct arena *arena, struct output *output) {
    FILE *stream = output->stream;
    output_check(arena, stream, output->name);
    output->stream = NULL;
    if (fclose(stream) != 0)
        fail(arena, errno, output->name);
}

void put_message(FILE *stream, const char *text) {
    for (struct glyph glyph; *text; fputs(glyph.code == '\\' ? "\\" : glyph.text, stream))
        text = glyph_next(text, &glyph);
}

void put_number(FILE *stream, double value) {
    /* Every double from 2^53 up is whole. */
    bool whole = fabs(value) < 0x1p53 ? value == (double)(int64_t)value : fabs(value) < 1e20;
    fprintf(stream, whole ? "%.0f" : "%.15g", value == 0 ? 0 : value);
}

char *append_decimal(char *at, int64_t value) {
    uint64_t rest = (uint64_t)value;
    if (value < 0) {
        *at++ = '-';
        rest = -rest;
    }
    char *end = at + 1;
    for (uint64_t power = 10; power <= rest; power *= 10)
        end++;
    for (char *digit = end; digit > at; rest /= 10)
        *--digit = (char)('0' + rest % 10);
    return end;
}

void put_whole(FILE *stream, int64_t value) {
    char digits[DECIMAL_SIZE];
    fwrite(digits, 1, (size_t)(append_decimal(digits, value) - digits), stream);
}

char *format_value(struct arena *arena, const char *format, double value) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    return arena_format(arena, format, value);
#pragma GCC diagnostic pop
}
