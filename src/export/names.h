/* Names in the forms that the formats need. Distinct names stay distinct in each. */
#pragma once

#include "base/map.h"

#include <stdbool.h>

/* For formats whose readers take an empty name for a missing one. No name can hold this byte. */
#define EMPTY_NAME "\\x00"

/* Valid UTF-8 with no control characters. */
char *name_safe(struct job *job, const char *name);

/* A JSON string, quotes included. */
char *name_json(struct job *job, const char *name);

bool name_counts_bytes(const char *counter);

struct spelling {
    const char *text;
    size_t length;
};

/* Spells each name of a list once, when it is first asked for. The list may grow meanwhile. */
struct speller {
    struct job *job;
    const struct texts *names;
    char *(*spell)(struct job *job, const char *name);
    ARRAY(struct spelling) spellings;
};

struct spelling speller_learn(struct speller *speller, uint32_t name);

ALWAYS_INLINE struct spelling speller_get(struct speller *speller, uint32_t name) {
    if (LIKELY(name < speller->spellings.count && speller->spellings.items[name].text))
        return speller->spellings.items[name];
    return speller_learn(speller, name);
}
