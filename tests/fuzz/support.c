#include "support.h"

#include "base/text.h"

#include <locale.h>
#include <string.h>

/* Or each job would load it again. */
__attribute__((constructor)) static void keep_locale(void) {
    setlocale(LC_CTYPE, "C.UTF-8");
}

void disappointed(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    abort();
}

bool is_printable(const char *text, const char *allowed) {
    while (*text) {
        struct glyph glyph;
        bool exempt = strchr(allowed, *text);
        text = glyph_next(text, &glyph);
        if (!exempt && (!glyph.code || glyph.control))
            return false;
    }
    return true;
}

bool accepted(void (*work)(struct arena *arena, void *data), void *data) {
    char message[ARENA_MESSAGE_SIZE];
    int error = arena_run(work, data, message);
    EXPECT(!error || (error < 0 && *message && is_printable(message, "")));
    return !error;
}

char **lines_of(const uint8_t *bytes, size_t size) {
    char **lines = calloc(size + 1, sizeof *lines);
    EXPECT(lines);
    for (size_t at = 0, count = 0; at < size; count++) {
        const uint8_t *end = memchr(bytes + at, '\n', size - at);
        size_t length = end ? (size_t)(end - bytes) - at : size - at;
        lines[count] = strndup((const char *)bytes + at, length);
        EXPECT(lines[count]);
        at += length + 1;
    }
    return lines;
}

void lines_free(char **lines) {
    for (char **line = lines; *line; line++)
        free(*line);
    free(lines);
}
