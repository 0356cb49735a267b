#include "render/terminal.h"

#include "base/text.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

struct terminal terminal_of(FILE *stream, enum colour colour) {
    struct terminal terminal = {.stream = stream};
    struct winsize size;
    int fd = fileno(stream);
    bool is_terminal = fd >= 0 && isatty(fd);
    if (is_terminal && ioctl(fd, TIOCGWINSZ, &size) == 0)
        terminal.columns = size.ws_col;
    const char *kind = setting("TERM");
    terminal.colour =
        colour == COLOUR_ALWAYS || (colour == COLOUR_AUTO && is_terminal && !setting("NO_COLOR") &&
                                    !(kind && strcmp(kind, "dumb") == 0));
    const char *locale = setting("LC_ALL");
    locale = locale ? locale : setting("LC_CTYPE");
    locale = locale ? locale : setting("LANG");
    terminal.unicode = locale && (strcasestr(locale, "utf-8") || strcasestr(locale, "utf8"));
    return terminal;
}

void terminal_paint(const struct terminal *terminal, enum paint paint) {
    static const char *const codes[] = {"0", "0;1", "0;2", "0;36", "0;1;31", "0;33"};
    if (terminal->colour)
        fprintf(terminal->stream, "\033[%sm", codes[paint]);
}

const char *terminal_pick(const struct terminal *terminal, const char *unicode, const char *ascii) {
    return terminal->unicode ? unicode : ascii;
}

static int glyph_width(const struct glyph *glyph) {
    if ((unsigned char)*glyph->text < 0x80)
        return (int)strlen(glyph->text);
    int width = wcwidth((wchar_t)glyph->code);
    return width < 0 ? 1 : width;
}

int terminal_width(const char *name) {
    int width = 0;
    for (struct glyph glyph; *name; width += glyph_width(&glyph))
        name = glyph_next(name, &glyph);
    return width;
}

int terminal_put_name(const struct terminal *terminal, const char *name, int room) {
    int whole = terminal_width(name);
    int gap = terminal->unicode ? 1 : 3;
    int head = whole <= room ? whole : (room - gap) * 2 / 3;
    int tail = whole <= room ? whole : whole - (room - gap - head);
    int written = 0;
    bool cut = false;
    for (int at = 0; *name;) {
        struct glyph glyph;
        name = glyph_next(name, &glyph);
        int width = glyph_width(&glyph);
        if (at + width <= head || at >= tail) {
            fputs(glyph.text, terminal->stream);
            written += width;
        } else if (!cut) {
            fputs(terminal_pick(terminal, "…", "..."), terminal->stream);
            written += gap;
            cut = true;
        }
        at += width;
    }
    return written;
}

void terminal_put_path(const struct terminal *terminal, const char *const *names, size_t count,
                       size_t most, int room) {
    size_t first = count > most ? count - most : 0;
    fputs(first ? "..." : "", terminal->stream);
    for (size_t i = first; i < count; i++) {
        fputs(i ? " > " : "", terminal->stream);
        terminal_put_name(terminal, names[i], room);
    }
}

static int eighths_of(double share, int width) {
    return share > 0 ? (int)whole_number(MIN(share, 1) * width * 8) : 0;
}

int terminal_bar_width(const struct terminal *terminal, double share, int width) {
    return (eighths_of(share, width) + (terminal->unicode ? 7 : 4)) / 8;
}

void terminal_put_bar(const struct terminal *terminal, double share, int width) {
    static const char *const cells[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    for (int left = eighths_of(share, width); left >= (terminal->unicode ? 1 : 4); left -= 8)
        fputs(terminal_pick(terminal, cells[MIN(left, 8)], "#"), terminal->stream);
}
