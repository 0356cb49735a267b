/* The built-in names of the metric language. */
#pragma once

#include "profile/metric.h"

struct field_row {
    const char *name;
    enum unit unit;
    const char *formula; /* If NULL, the value is `field`. */
    enum field field;
};

struct function_row {
    const char *name;
    struct step call;
};

/* Both end with a NULL name. Operators are functions named by their sign, and "neg". */
extern const struct field_row field_table[];
extern const struct function_row function_table[];
