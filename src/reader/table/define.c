/* The text around an expression: its name, its format, and its place in a list. */
#include "reader/table/metric.h"

#include <errno.h>
#include <string.h>

size_t metric_span(const char *text, const char *stops) {
    int open = 0;
    const char *at = text;
    for (; *at && (open > 0 || !strchr(stops, *at)); at++) {
        open += (*at == '(') - (*at == ')');
        const char *quote_end = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
        if (quote_end)
            at = quote_end;
    }
    return (size_t)(at - text);
}

/* Returns the end of the conversion that follows a %, or NULL unless it is one for a double. */
static const char *conversion_end(const char *at) {
    at += strspn(at, "-+ #0");
    at += MIN(strspn(at, "0123456789"), 2);
    if (*at == '.')
        at += 1 + MIN(strspn(at + 1, "0123456789"), 2);
    at += *at == 'l';
    return *at && strchr("fFeEgG", *at) ? at : NULL;
}

const char *metric_take_format(struct arena *arena, char *text) {
    char *colon = text + metric_span(text, ":");
    if (!*colon)
        return NULL;
    *colon = 0;
    const char *format = colon + 1 + strspn(colon + 1, " ");
    int conversions = 0;
    const char *at = format;
    for (; *at; at++) {
        if (*at != '%' || *++at == '%')
            continue;
        const char *end = conversion_end(at);
        if (!end || conversions++)
            arena_fail(arena, EINVAL,
                       "bad format \"%s\", at character %td: it takes one %%f, %%e or %%g, with a "
                       "width and a precision of at most 99, as in %%.2f",
                       arena_quote(arena, format), at - format);
        at = end;
    }
    if (!conversions)
        arena_fail(arena, EINVAL, "bad format \"%s\": it needs one %%f, %%e or %%g, as in %%.2f",
                   arena_quote(arena, format));
    return format;
}

void metric_define_line(struct metrics *metrics, const char *line) {
    line += strspn(line, " \t");
    const char *equals = strchr(line, '=');
    if (!equals)
        arena_fail(metrics->arena, EINVAL,
                   "the definition \"%s\" has no '=': write NAME = EXPRESSION",
                   arena_quote(metrics->arena, line));
    const char *end = equals;
    while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    metric_define(metrics, arena_copy(metrics->arena, line, (size_t)(end - line)),
                  equals + 1 + strspn(equals + 1, " \t"));
}
