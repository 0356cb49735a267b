#include "base/syntax/schedule.h"

#include "base/quantity.h"
#include "base/text.h"

#include <string.h>

enum {
    PIECE_SIZE = 64
};

/* Copies what comes before one of `stops`, and moves past that, to NULL at the end. */
static bool next_piece(const char **text, const char *stops, char piece[PIECE_SIZE]) {
    size_t length = *text ? strcspn(*text, stops) : PIECE_SIZE;
    if (length >= PIECE_SIZE)
        return false;
    text_copy(piece, length + 1, *text);
    *text = (*text)[length] ? *text + length + 1 : NULL;
    return true;
}

bool window_parse(const char **list, int64_t window_ns[2]) {
    char piece[PIECE_SIZE];
    return next_piece(list, "/:", piece) &&
           quantity_parse(piece, QUANTITY_DURATION, &window_ns[0]) &&
           next_piece(list, ",", piece) &&
           quantity_parse(piece, QUANTITY_DURATION, &window_ns[1]) && window_ns[0] > 0 &&
           window_ns[0] <= window_ns[1];
}

bool windows_valid(const char *list) {
    for (int64_t window_ns[2]; list;)
        if (!window_parse(&list, window_ns))
            return false;
    return true;
}

bool thresholds_parse(const char *text, int64_t thresholds[2]) {
    for (size_t i = 0; i < 2; i++) {
        char piece[PIECE_SIZE];
        if (!next_piece(&text, ",", piece) ||
            !quantity_parse(piece, QUANTITY_PERCENT, &thresholds[i]))
            return false;
        int64_t scale = strchr(piece, '%') ? 1 : 100;
        if (thresholds[i] > 1000000 / scale)
            return false;
        thresholds[i] *= scale;
    }
    return !text;
}

bool thresholds_valid(const char *text) {
    int64_t thresholds[2];
    return thresholds_parse(text, thresholds);
}
