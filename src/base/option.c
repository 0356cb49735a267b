#include "base/option.h"

#include "base/quantity.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct {
    enum quantity quantity;
    const char *expected;
} numbers[] = {
    [OPTION_COUNT] = {QUANTITY_COUNT, "a whole number"},
    [OPTION_BYTES] = {QUANTITY_BYTES, "a size such as 4096, 64KB or 2GB"},
    [OPTION_DURATION] = {QUANTITY_DURATION, "a time with its unit, such as 250us, 10ms or 1.5s"},
    [OPTION_PERCENT] = {QUANTITY_PERCENT, "a percentage such as 5% or 0.5%"},
};

static void explain_choice(const struct option_row *row, const char *text, char *problem) {
    char words[128];
    text_copy(words, sizeof words, row->value);
    struct nearest nearest = {.word = text};
    char *rest = words;
    for (const char *word; (word = strsep(&rest, "|"));)
        nearest_offer(&nearest, word);
    int length = snprintf(problem, OPTION_PROBLEM_SIZE, "expected one of %s", row->value);
    if (nearest_is_close(&nearest))
        snprintf(problem + length, (size_t)(OPTION_PROBLEM_SIZE - length), " (did you mean '%s'?)",
                 nearest.best);
}

static bool read_number(const struct option_row *row, const char *text, int64_t *value,
                        char *problem) {
    bool valid = quantity_parse(text, numbers[row->type].quantity, value);
    if (valid && *value >= row->least && (!row->most || *value <= row->most))
        return true;
    const char *expected = numbers[row->type].expected;
    if (row->most && row->type != OPTION_PERCENT)
        snprintf(problem, OPTION_PROBLEM_SIZE, "expected %s, from %" PRId64 " to %" PRId64,
                 expected, row->least, row->most);
    else if (row->least)
        snprintf(problem, OPTION_PROBLEM_SIZE, "expected %s, at least %" PRId64, expected,
                 row->least);
    else
        snprintf(problem, OPTION_PROBLEM_SIZE, "expected %s", expected);
    return false;
}

bool option_set(const struct option_row *row, void *target, const char *text,
                char problem[OPTION_PROBLEM_SIZE]) {
    void *field = (char *)target + row->offset;
    int64_t value;
    switch (row->type) {
    case OPTION_TEXT:
    case OPTION_LIST:
    case OPTION_LINES:
        if (row->valid && !row->valid(text)) {
            snprintf(problem, OPTION_PROBLEM_SIZE, "expected %s", row->expected);
            return false;
        }
        *(const char **)field = text;
        return true;
    case OPTION_SWITCH:
        if (!switch_parse(text, &value)) {
            snprintf(problem, OPTION_PROBLEM_SIZE, "expected 1 or 0");
            return false;
        }
        break;
    case OPTION_CHOICE:
        value = choice_parse(text, row->value);
        if (value < 0) {
            explain_choice(row, text, problem);
            return false;
        }
        break;
    default:
        if (!read_number(row, text, &value, problem))
            return false;
    }
    *(int64_t *)field = value;
    return true;
}

void options_set_defaults(const struct option_row *table, void *target) {
    char problem[OPTION_PROBLEM_SIZE];
    for (; table->name; table++)
        if (table->initial)
            option_set(table, target, table->initial, problem);
}
