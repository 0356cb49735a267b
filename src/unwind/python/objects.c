#include "unwind/python/objects.h"

enum {
    LONGEST_TABLE = 1 << 20,
    LONGEST_TEXT = 1 << 16,
    NO_LINE = -128,
};

static size_t put_utf8(uint32_t point, char *to) {
    if (point >= 0xdc80 && point <= 0xdcff) { /* A byte of a file's name that was no UTF-8. */
        *to = (char)point;
        return 1;
    }
    size_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size; i-- > 1; point >>= 6)
        to[i] = (char)(0x80 | (point & 0x3f));
    *to = (char)(size == 1 ? point : 0xf00U >> size | (point & 0x3f));
    return size;
}

bool python_read_text(struct memory_view *view, const struct python *python, uint64_t object,
                      char *text, size_t size) {
    const struct python_layout *at = &python->layout;
    uint64_t length = view_word(view, object + at->text_length);
    uint64_t state = view_word(view, object + at->text_state) >>
                     (python->is_free_threaded && python->minor > 13 ? 8 : 2);
    size_t width = state & 7;
    bool is_ascii = state & 16;
    if (!(state & 8) || (width != 1 && width != 2 && width != 4) || length > LONGEST_TEXT)
        return false;
    size_t kept = MIN(length, is_ascii ? size - 1 : (size - 1) / 4);
    uint64_t start = object + at->ascii +
                     (is_ascii             ? 0
                      : python->minor < 12 ? 24
                                           : 16) +
                     (length - kept) * width;
    if (is_ascii) {
        text[kept] = 0;
        return view_read(view, start, text, kept);
    }
    for (size_t i = 0; i < kept; i++) {
        uint32_t point = 0;
        if (!view_read(view, start + i * width, &point, width))
            return false;
        text += put_utf8(point, text);
    }
    *text = 0;
    return true;
}

struct table {
    struct memory_view *view;
    uint64_t address;
    uint64_t size;
    uint64_t at;
    _Alignas(8) uint8_t held[128];
};

/* Returns -1 at the end. */
static int next_byte(struct table *table) {
    size_t place = table->at % sizeof table->held;
    if (table->at >= table->size ||
        (!place && !view_read(table->view, table->address + table->at, table->held,
                              MIN(sizeof table->held, table->size - table->at))))
        return -1;
    table->at++;
    return table->held[place];
}

/* Pairs of a length and a change of line. In 3.9 the change comes after that many bytes, and in
 * 3.10 it holds for them. */
static int64_t change_by_pairs(struct table *table, int64_t offset, bool comes_after) {
    int64_t change = 0;
    for (int length, step; (length = next_byte(table)) >= 0 && (step = next_byte(table)) >= 0;) {
        offset -= length;
        if (offset < 0 && comes_after)
            break;
        change += (int8_t)step == NO_LINE && !comes_after ? 0 : (int8_t)step;
        if (offset < 0)
            break;
    }
    return change;
}

/* From 3.11, each entry begins at a byte with its top bit set, which has its form and its length.
 */
static int64_t change_by_entries(struct table *table, int64_t offset) {
    enum {
        ONE_LINE = 10,
        NO_COLUMNS = 13,
        NO_PLACE = 15
    };
    int64_t change = 0;
    for (int byte; offset >= 0 && (byte = next_byte(table)) >= 0;) {
        int form = byte >> 3 & 15;
        if (!(byte & 0x80))
            continue;
        offset -= 2 * ((int64_t)(byte & 7) + 1);
        if (form < NO_COLUMNS || form == NO_PLACE) {
            change += form == NO_PLACE ? 0 : MAX(form - ONE_LINE, 0);
            continue;
        }
        int64_t number = 0;
        byte = 0x40;
        for (int shift = 0; shift < 32 && byte & 0x40 && (byte = next_byte(table)) >= 0; shift += 6)
            number |= (int64_t)(byte & 0x3f) << shift;
        change += number & 1 ? -(number >> 1) : number >> 1;
    }
    return change;
}

uint32_t python_line_of(struct memory_view *view, const struct python *python, uint64_t code,
                        uint32_t first_line, int64_t offset) {
    const struct python_layout *at = &python->layout;
    uint64_t object = view_word(view, code + at->lines);
    struct table table = {view, object + at->bytes,
                          .size = MIN(view_word(view, object + at->bytes_size), LONGEST_TABLE)};
    if (offset < 0 || offset > 16 * (int64_t)table.size + LONGEST_TEXT)
        return first_line;
    int64_t line =
        first_line + (python->minor < 11 ? change_by_pairs(&table, offset, python->minor < 10)
                                         : change_by_entries(&table, offset));
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : first_line;
}
