/* A run's labels as users write them: "n=100,solver=cg". */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    LABEL_KEY_SIZE = 48,
    LABEL_VALUE_SIZE = 256,
    MOST_LABELS = 64,
};

#define LABEL_RULE "a key of 1 to 47 bytes with no '=' or ',', and a value of at most 255"

struct label {
    char key[LABEL_KEY_SIZE];
    char value[LABEL_VALUE_SIZE];
};

/* Leaves out the blanks around both. Returns false if they break LABEL_RULE. */
bool label_make(struct label *label, const char *key, size_t key_length, const char *value,
                size_t value_length);

/* Reads the first label of a list, and returns the rest, or NULL if it is not valid. A comma
 * belongs to the value unless a key follows it, as in "grid=2,4". */
const char *label_next(const char *list, struct label *label);

bool labels_valid(const char *list);
