#pragma once

#include <stdbool.h>

#define IS(word) (!strcmp(step->verb, word))

struct step {
    char verb[32];
    const char *text; /* All that follows the verb. */
    char name[256];   /* Its first word. */
    double number[3]; /* The numbers after the verb, or after `name` if that is none. */
};

/* Takes a step that calls takt, or returns false if it is another kind. */
bool annotation(const struct step *step);
