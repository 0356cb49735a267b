#include "reader/output/terminal.h"

#include "base/capped.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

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
    return terminal;
}

void terminal_paint(const struct terminal *terminal, enum paint paint) {
    static const char *const codes[] = {"0", "0;1", "0;2", "0;36", "0;1;31", "0;33"};
    if (terminal->colour)
        fprintf(terminal->stream, "\033[%sm", codes[paint]);
}

static bool is_unicode(void) {
    const char *locale = setting("LC_ALL");
    locale = locale ? locale : setting("LC_CTYPE");
    locale = locale ? locale : setting("LANG");
    return locale && (strcasestr(locale, "utf-8") || strcasestr(locale, "utf8"));
}

const char *unicode_or(const char *unicode, const char *ascii) {
    return is_unicode() ? unicode : ascii;
}

static int eighths_of(double share, int width) {
    return share > 0 ? (int)whole_number(MIN(share, 1) * width * 8) : 0;
}

int bar_width(double share, int width) {
    int eighths = eighths_of(share, width);
    return eighths ? (eighths + (is_unicode() ? 7 : 4)) / 8 : 0;
}

void bar_write(FILE *stream, double share, int width) {
    static const char *const cells[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    bool unicode = is_unicode();
    for (int left = eighths_of(share, width); left >= (unicode ? 1 : 4); left -= 8)
        fputs(unicode ? cells[MIN(left, 8)] : "#", stream);
}
