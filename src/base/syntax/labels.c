#include "base/syntax/labels.h"

#include <string.h>

#define SEPARATORS ",\r\n"

static bool is_blank(char letter) {
    return letter && strchr(" \t\r\n", letter);
}

static bool copy_trimmed(char *to, size_t size, const char *text, size_t length) {
    for (; length && is_blank(*text); length--)
        text++;
    while (length && is_blank(text[length - 1]))
        length--;
    if (length >= size)
        return false;
    memset(mempcpy(to, text, length), 0, size - length);
    return true;
}

bool label_make(struct label *label, const char *key, size_t key_length, const char *value,
                size_t value_length) {
    return copy_trimmed(label->key, sizeof label->key, key, key_length) && *label->key &&
           !strpbrk(label->key, "=,") &&
           copy_trimmed(label->value, sizeof label->value, value, value_length);
}

const char *label_next(const char *list, struct label *label) {
    const char *equals = strchr(list, '=');
    if (!equals)
        return NULL;
    /* Text after a separator belongs to the value, unless it has a key of its own. */
    const char *end;
    const char *next = equals;
    do {
        end = next + strcspn(next, SEPARATORS);
        next = end + strspn(end, SEPARATORS " \t");
    } while (*next && next[strcspn(next, SEPARATORS "=")] != '=');
    return label_make(label, list, (size_t)(equals - list), equals + 1, (size_t)(end - equals - 1))
               ? next
               : NULL;
}

bool labels_valid(const char *list) {
    struct label label;
    for (size_t count = 0; list && *list; count++)
        list = count < MOST_LABELS ? label_next(list, &label) : NULL;
    return list;
}
