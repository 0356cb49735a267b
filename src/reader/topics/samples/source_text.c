/* The text of the sampled source lines, for the page. */
#include "reader/topics/samples/samples.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LINES_AROUND = 2,
    WIDEST_LINE = 200,
    LARGEST_FILE = 16 << 20
};

static int by_place(const void *left, const void *right) {
    const struct source_line *a = left;
    const struct source_line *b = right;
    int order = strcmp(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

/* The lines are of one file, and in order. */
static void put_file(struct json *json, const struct source_line *line,
                     const struct source_line *end) {
    struct stat status;
    if (stat(line->file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE)
        return;
    FILE *file = fopen(line->file, "re");
    if (!file)
        return;
    json_open(json, NULL, '{');
    json_text(json, "file", line->file, false);
    json_open(json, "lines", '[');
    char *text = NULL;
    size_t room = 0;
    for (int64_t number = 1; line < end && getline(&text, &room, file) >= 0; number++) {
        text[MIN(strcspn(text, "\r\n"), WIDEST_LINE)] = 0;
        for (char *tab = text; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        if (number + LINES_AROUND >= line->line) {
            json_open(json, NULL, '[');
            json_whole(json, NULL, number);
            json_text(json, NULL, text, false);
            json_close(json, ']');
        }
        while (line < end && line->line <= number - LINES_AROUND)
            line++;
    }
    free(text);
    fclose(file);
    json_close(json, ']');
    json_close(json, '}');
}

void source_text_draw(struct arena *arena, const struct table *table, struct json *json) {
    ARRAY(struct source_line) lines = {0};
    FOR_RECORDS (const struct source_line, line, table)
        if (line->file)
            *ARRAY_PUSH(arena, lines) = *line;
    if (lines.count)
        qsort(lines.items, lines.count, sizeof *lines.items, by_place);
    json_open(json, "sources", '[');
    for (size_t first = 0, end = 0; first < lines.count; first = end) {
        while (end < lines.count && strcmp(lines.items[end].file, lines.items[first].file) == 0)
            end++;
        put_file(json, &lines.items[first], &lines.items[end]);
    }
    json_close(json, ']');
    arena_free(lines.items);
}
