#include "reader/output/json.h"

#include "base/text.h"
#include "reader/output/output.h"

#include <math.h>

static void put_quoted(const struct json *json, const char *text, bool escaped) {
    FILE *stream = json->stream;
    fputc('"', stream);
    while (*text) {
        const char *plain = text;
        while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\' && *text != '<')
            text++;
        fwrite(plain, 1, (size_t)(text - plain), stream);
        if (!*text)
            break;
        struct glyph glyph;
        text = glyph_next(text, &glyph);
        if (glyph.control || (glyph.code == '<' && json->in_html)) {
            fprintf(stream, "\\u%04x", glyph.code);
            continue;
        }
        if (*glyph.text == '"' || *glyph.text == '\\')
            fputc('\\', stream);
        fputs(escaped && glyph.code == '\\' ? "\\" : glyph.text, stream);
    }
    fputc('"', stream);
}

/* The document's own members, and the objects in arrays, each get a line. */
static void begin_value(struct json *json, const char *key, bool is_object) {
    if (json->filled)
        fputc(',', json->stream);
    if (json->depth == 1 || (json->depth && is_object && !key))
        fputs(json->depth == 1 ? "\n  " : "\n    ", json->stream);
    else if (json->filled)
        fputc(' ', json->stream);
    json->filled = true;
    if (key) {
        put_quoted(json, key, false);
        fputs(": ", json->stream);
    }
}

void json_open(struct json *json, const char *key, char bracket) {
    begin_value(json, key, bracket == '{');
    fputc(bracket, json->stream);
    json->depth++;
    json->filled = false;
}

void json_close(struct json *json, char bracket) {
    if (--json->depth)
        fputc(bracket, json->stream);
    else
        fprintf(json->stream, "\n%c\n", bracket);
    json->filled = json->depth;
}

void json_null(struct json *json, const char *key) {
    begin_value(json, key, false);
    fputs("null", json->stream);
}

void json_flag(struct json *json, const char *key, bool value) {
    begin_value(json, key, false);
    fputs(value ? "true" : "false", json->stream);
}

void json_whole(struct json *json, const char *key, int64_t value) {
    begin_value(json, key, false);
    put_whole(json->stream, value);
}

void json_real(struct json *json, const char *key, double value) {
    begin_value(json, key, false);
    if (isfinite(value))
        put_number(json->stream, value);
    else
        fputs("null", json->stream);
}

void json_text(struct json *json, const char *key, const char *text, bool escaped) {
    begin_value(json, key, false);
    put_quoted(json, text, escaped);
}

void json_texts(struct json *json, const char *key, const char *const *texts, size_t count,
                bool escaped) {
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_text(json, NULL, texts[i], escaped);
    json_close(json, ']');
}
