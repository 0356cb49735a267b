#include "base/quantity.h"

#include "base/compiler.h"

#include <string.h>

static const struct unit {
    enum quantity kind;
    const char *spellings;
    int64_t scale;
} units[] = {
    {QUANTITY_COUNT, "", 1},
    {QUANTITY_COUNT, "k", 1000},
    {QUANTITY_COUNT, "m", 1000000},
    {QUANTITY_BYTES, "|b", 1},
    {QUANTITY_BYTES, "k|kb|kib", 1L << 10},
    {QUANTITY_BYTES, "m|mb|mib", 1L << 20},
    {QUANTITY_BYTES, "g|gb|gib", 1L << 30},
    {QUANTITY_BYTES, "t|tb|tib", 1L << 40},
    {QUANTITY_DURATION, "ns", 1},
    {QUANTITY_DURATION, "us|\xc2\xb5s|\xce\xbcs", 1000},
    {QUANTITY_DURATION, "ms", 1000000},
    {QUANTITY_DURATION, "s|sec", 1000000000},
    {QUANTITY_DURATION, "min", 60000000000},
    {QUANTITY_DURATION, "h", 3600000000000},
    {QUANTITY_PERCENT, "|%", 10000},
};

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

int choice_parse(const char *word, const char *choices) {
    while (is_blank(*word))
        word++;
    size_t length = strlen(word);
    while (length && is_blank(word[length - 1]))
        length--;
    for (int index = 0;; index++) {
        size_t span = strcspn(choices, "|");
        bool same = span == length;
        for (size_t i = 0; same && i < length; i++)
            same = (word[i] >= 'A' && word[i] <= 'Z' ? word[i] + 32 : word[i]) == choices[i];
        if (same)
            return index;
        if (!choices[span])
            return -1;
        choices += span + 1;
    }
}

bool switch_parse(const char *word, int64_t *value) {
    int index = choice_parse(word, "0|1|off|on|no|yes|false|true");
    *value = index % 2;
    return index >= 0;
}

bool quantity_parse(const char *text, enum quantity kind, int64_t *value) {
    while (is_blank(*text))
        text++;
    __int128 number = 0;
    __int128 divisor = 1;
    int digits = 0;
    for (bool fraction = false; digits < 24; text++) {
        if (*text == '.' && !fraction) {
            fraction = true;
        } else if (*text >= '0' && *text <= '9') {
            number = number * 10 + (*text - '0');
            divisor *= fraction ? 10 : 1;
            digits++;
        } else {
            break;
        }
    }
    if (!digits)
        return false;
    if (number == 0 && choice_parse(text, "") == 0) {
        *value = 0;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (units[i].kind != kind || choice_parse(text, units[i].spellings) < 0)
            continue;
        number *= units[i].scale;
        *value = (int64_t)(number / divisor);
        return number / divisor <= INT64_MAX && (kind != QUANTITY_COUNT || number % divisor == 0);
    }
    return false;
}
