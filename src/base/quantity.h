/* Numbers and words as people type them, read the same way in every locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum quantity {
    QUANTITY_COUNT,    /* 1000, 1k, 1.5M */
    QUANTITY_BYTES,    /* 4096, 4 KiB, 1GB: every multiple is a power of 1024 */
    QUANTITY_DURATION, /* 10ms, 0.01 s: a unit is needed, and the result is in nanoseconds */
    QUANTITY_PERCENT,  /* 5, 5 %, 0.5%: the result is in millionths of the whole */
};

bool quantity_parse(const char *text, enum quantity kind, int64_t *value);

/* The position of `word` among `choices`, such as "text|csv|json", whatever its case, or -1. */
int choice_parse(const char *word, const char *choices);

/* Reads 1, on, yes or true, and their opposites. */
bool switch_parse(const char *word, int64_t *value);
