#include "reader/table/names.h"

#include "base/text.h"
#include "reader/table/units.h"

#include <ctype.h>
#include <string.h>
#include <wchar.h>

#define GAP unicode_or("…", "...")
#define JOINT " > "

enum {
    NARROWEST_STEP = 10
};

/* Returns the end of the character at `shown`, where an escape counts as one. */
static const char *step(const char *shown, int *width) {
    if (*shown == '\\' && shown[1] == 'x' && isxdigit((unsigned char)shown[2]) && shown[3]) {
        *width += 4;
        return shown + 4;
    }
    if ((unsigned char)*shown < 0x80) {
        ++*width;
        return shown + 1;
    }
    struct glyph glyph;
    shown = glyph_next(shown, &glyph);
    int own = wcwidth((wchar_t)glyph.code);
    *width += own < 0 ? 1 : own;
    return shown;
}

int shown_width(const char *shown) {
    int width = 0;
    while (*shown)
        shown = step(shown, &width);
    return width;
}

/* The end of the longest start of `shown` that takes at most `room` columns. */
static const char *after_columns(const char *shown, int room) {
    int width = 0;
    for (const char *next; *shown && (next = step(shown, &width), width <= room);)
        shown = next;
    return shown;
}

/* The start of the longest end of `shown` that takes at most `room` columns. */
static const char *last_columns(const char *shown, int room) {
    int spare = shown_width(shown) - MAX(room, 0);
    for (int width = 0; width < spare;)
        shown = step(shown, &width);
    return shown;
}

const char *shown_within(struct arena *arena, const char *shown, int room) {
    if (shown_width(shown) <= room)
        return shown;
    room -= shown_width(GAP);
    return arena_format(arena, "%.*s%s%s", (int)(after_columns(shown, room * 2 / 3) - shown), shown,
                        GAP, last_columns(shown, room - room * 2 / 3));
}

#define ANONYMOUS "(anonymous namespace)"

/* The length of the word at `at`, in which brackets are no brackets, or 0. */
static size_t special_length(const char *at) {
    if (strncmp(at, ANONYMOUS, strlen(ANONYMOUS)) == 0)
        return strlen(ANONYMOUS);
    if (strncmp(at, "operator", 8) != 0)
        return 0;
    return strncmp(at + 8, "()", 2) == 0 ? 10 : 8 + strspn(at + 8, "<>=-");
}

struct outline {
    char *text;
    size_t own;     /* Where the function's own name begins, */
    size_t own_end; /* and where it ends. 0 if it is no function. */
};

/* Empties the outermost brackets of the kinds in `opening`. */
static struct outline outline_of(struct arena *arena, const char *name, const char *opening) {
    struct outline outline = {.text = arena_alloc(arena, 3 * strlen(name) + 1, 1)};
    char *out = outline.text;
    size_t word = 0;
    size_t word_end = 0;
    int emptied = 0; /* The depth of the brackets that are being emptied, or 0. */
    for (int depth = 0; *name;) {
        size_t length = special_length(name);
        bool opens = !length && strchr("<({", *name);
        bool closes = !length && depth && strchr(">)}", *name);
        emptied = closes && depth == emptied ? 0 : emptied;
        if (!depth && *name == '(' && opens && !outline.own_end &&
            strncmp(outline.text + word, "decltype", 8) != 0)
            outline = (struct outline){outline.text, word, word_end};
        if (!emptied)
            out = mempcpy(out, name, MAX(length, 1));
        if (!depth && !opens &&
            (*name == ':' || (*name == ' ' && name[1] != '(' && name[1] != '<')))
            word = (size_t)(out - outline.text);
        if (!depth && !opens)
            word_end = (size_t)(out - outline.text);
        depth += opens - closes;
        if (opens && !emptied && strchr(opening, *name) && !strchr(">)}", name[1])) {
            emptied = depth;
            out = stpcpy(out, GAP);
        }
        name += MAX(length, 1);
    }
    outline.own_end = emptied ? 0 : outline.own_end;
    return outline;
}

static const char *shorten(struct arena *arena, const char *shown, int room) {
    struct outline outline = outline_of(arena, shown, "<");
    if (!outline.own_end || *shown == '<') /* As in Python's "<module> (run.py)". */
        return shown_within(arena, shown, room);
    if (shown_width(outline.text) > room)
        outline = outline_of(arena, shown, "<({");
    if (shown_width(outline.text) <= room)
        return outline.text;
    const char *own = outline.text + outline.own;
    const char *tail = last_columns(outline.text, room - shown_width(GAP));
    const char *scope = strstr(tail, "::");
    if (tail <= own && scope && scope + 2 < own) /* Whole scopes read better. */
        tail = scope + 2;
    if (tail <= own)
        return arena_format(arena, "%s%s", GAP, tail);
    const char *scopes = outline.own ? GAP : "";
    room -= shown_width(scopes);
    int length = (int)(after_columns(own, room - shown_width(GAP)) - own);
    if ((size_t)length >= outline.own_end - outline.own)
        return arena_format(arena, "%s%.*s%s", scopes, length, own, GAP);
    return shown_within(arena, arena_copy(arena, own, outline.own_end - outline.own),
                        room + shown_width(scopes));
}

/* The end of a joined path says most. In a C++ name, the same text can only follow a bracket. */
static const char *shorten_path(struct arena *arena, const char *shown, int room) {
    if (shown_width(shown) <= room)
        return shown;
    const char *joint = NULL;
    for (const char *at = shown; (at = strstr(at + !!*at, JOINT));)
        joint = at[-1] == '>' ? joint : at;
    if (!joint || room < 2 * NARROWEST_STEP)
        return shorten(arena, shown, room);
    const char *last =
        shorten_path(arena, joint + strlen(JOINT), room - shown_width(GAP) - (int)strlen(JOINT));
    int rest = room - shown_width(last) - (int)strlen(JOINT);
    const char *before = arena_copy(arena, shown, (size_t)(joint - shown));
    return arena_format(arena, "%s" JOINT "%s",
                        rest < 2 * NARROWEST_STEP ? GAP : shorten_path(arena, before, rest), last);
}

char *name_shown(struct arena *arena, const char *name, int room) {
    size_t size = strlen(name) * strlen("\\xNN") + sizeof "...";
    char *safe = text_escape(name, arena_alloc(arena, size, 1), size);
    char *shown = arena_format(arena, "%s", shorten_path(arena, safe, room));
    arena_free(safe);
    return shown;
}

char *name_safe(struct arena *arena, const char *name) {
    return name_shown(arena, name, INT32_MAX);
}

char *path_joined(struct arena *arena, text_list path, size_t most, int room) {
    size_t first = path.count - MIN(path.count, most);
    char *text = arena_format(arena, "%s", first ? "..." : "");
    for (size_t i = first; i < path.count; i++) {
        char *name = room ? name_shown(arena, path.items[i], room) : NULL;
        char *longer =
            arena_format(arena, "%s%s%s", text, i ? JOINT : "", name ? name : path.items[i]);
        arena_free(name);
        arena_free(text);
        text = longer;
    }
    return text;
}

char *list_joined(struct arena *arena, text_list list, int room) {
    char *text = arena_copy(arena, "", 0);
    FOR_EACH (item, list) {
        char *longer = arena_format(arena, "%s%s%s", text, item > list.items ? ", " : "",
                                    name_shown(arena, *item, room));
        arena_free(text);
        text = longer;
    }
    return text;
}
