#include "render/output.h"

#include "base/system.h"
#include "base/text.h"

#include <errno.h>

static void release(void *memory) {
    struct output *output = memory;
    if (output->stream)
        fclose(output->stream);
}

static _Noreturn void fail(struct job *job, int error, const char *name) {
    error = error ? error : EIO;
    job_fail(job, error, "cannot write to %s: %s", name, error_text(error));
}

struct output *output_open(struct job *job, const char *path) {
    struct output *output = job_resource(job, sizeof *output, release);
    output->name = job_format(job, "'%s'", job_quote(job, path));
    output->stream = fopen(path, "we");
    if (!output->stream)
        fail(job, errno, output->name);
    return output;
}

void output_check(struct job *job, FILE *stream, const char *name) {
    if (fflush(stream) != 0 || ferror(stream))
        fail(job, errno, name);
}

void output_close(struct job *job, struct output *output) {
    FILE *stream = output->stream;
    output_check(job, stream, output->name);
    output->stream = NULL;
    if (fclose(stream) != 0)
        fail(job, errno, output->name);
}

void put_safe(FILE *stream, const char *text) {
    for (struct glyph glyph; *text; fputs(glyph.text, stream))
        text = glyph_next(text, &glyph);
}

void put_message(FILE *stream, const char *text) {
    for (struct glyph glyph; *text; fputs(glyph.code == '\\' ? "\\" : glyph.text, stream))
        text = glyph_next(text, &glyph);
}

void put_json(FILE *stream, const char *text) {
    fputc('"', stream);
    while (*text) {
        struct glyph glyph;
        text = glyph_next(text, &glyph);
        if (glyph.control) {
            fprintf(stream, "\\u%04x", glyph.code);
            continue;
        }
        if (*glyph.text == '"' || *glyph.text == '\\')
            fputc('\\', stream);
        fputs(glyph.text, stream);
    }
    fputc('"', stream);
}

void put_number(FILE *stream, double value) {
    fprintf(stream, "%.15g", value == 0 ? 0 : value);
}

char *format_value(struct job *job, const char *format, double value) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    return job_format(job, format, value);
#pragma GCC diagnostic pop
}
