/* Names in the forms that the formats need. Distinct names stay distinct in each. */
#pragma once

#include "reader/table/names.h"

#include <stdbool.h>

/* For formats whose readers take an empty name for a missing one. No name can hold this byte. */
#define EMPTY_NAME "\\x00"

/* A JSON string, quotes included. */
char *name_json(struct arena *arena, const char *name);

bool name_counts_bytes(const char *counter);

struct spelling {
    const char *text;
    size_t length;
};

/* Spells each name of a list once, when it is first asked for. The list may grow meanwhile. */
struct speller {
    struct arena *arena;
    const struct texts *names;
    char *(*spell)(struct arena *arena, const char *name);
    ARRAY(struct spelling) spellings;
};

struct spelling speller_learn(struct speller *speller, uint32_t name);

ALWAYS_INLINE struct spelling speller_get(struct speller *speller, uint32_t name) {
    if (LIKELY(name < speller->spellings.count && speller->spellings.items[name].text))
        return speller->spellings.items[name];
    return speller_learn(speller, name);
}
