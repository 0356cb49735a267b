/* A table's columns, and the cells that they give. docs/tables.md has an example. */
#pragma once

#include "reader/table/histogram.h"

#include <string.h>

/* What a column holds, and so how it is stored and shown. Up to UNIT_FLAG it is a number. */
enum unit {
    UNIT_NUMBER,
    UNIT_COUNT,
    UNIT_TIME,   /* In nanoseconds. */
    UNIT_MOMENT, /* The same, since the run began. */
    UNIT_BYTES,
    UNIT_BYTE_RATE,
    UNIT_PERCENT,
    UNIT_GIB,
    UNIT_GFLOP,
    UNIT_GFLOP_RATE,
    UNIT_ID,
    UNIT_FLAG,
    UNIT_TEXT,      /* const char * */
    UNIT_PATH,      /* text_list, from the top down */
    UNIT_LIST,      /* text_list */
    UNIT_COUNTERS,  /* tally_list, by the counter's index in the profile */
    UNIT_TABLE,     /* struct table *, or NULL for an empty one */
    UNIT_HISTOGRAM, /* struct histogram. No format shows this or the next. */
    UNIT_SPREADS,   /* struct spread *: one for each reduction of the metrics, or NULL */
};

/* How the values of one row add up over threads, processes and ranks. */
enum merge {
    MERGE_NONE, /* It is computed, or set once all the data is in. */
    MERGE_KEY,  /* It tells rows apart, as their names do. */
    MERGE_SUM,  /* For a list, the union. */
    MERGE_MIN,
    MERGE_MAX,
    MERGE_WITH_MAX, /* From whichever side had the larger value in the latest MERGE_MAX column. */
    MERGE_BITS,     /* A bitwise or. */
    MERGE_FIRST,    /* The first that is not absent. */
};

enum column_flag {
    NO_CSV = 1 << 0,
    NO_JSON = 1 << 1,
    NO_DATA = NO_CSV | NO_JSON,
    NO_FIELD = 1 << 2,      /* Metrics cannot name it. */
    IDENTIFIES = 1 << 3,    /* It stays under --columns, as a MERGE_KEY does. */
    REAL = 1 << 4,          /* It is stored as a double, with NaN for absent. */
    ESCAPED = 1 << 5,       /* Its texts are sentences, in which names are escaped already. */
    METRIC = 1 << 6,        /* It was not declared with its table, and its title may be taken. */
    TIMED = 1 << 7,         /* Samples do not measure it. */
    NULL_IF_EMPTY = 1 << 8, /* An empty list is absent. */
    RANGES = 1 << 19,       /* Its texts are as in "0,2-5". JSON has a list of the numbers. */
    PAIRS = 1 << 20,        /* Its texts are as in "key=value". JSON has an object. */

    /* In JSON: */
    OPTIONAL = 1 << 9,     /* An absent cell has no key. So text, too, drops it if all are. */
    HEADS_GROUP = 1 << 10, /* If it is absent, its whole group is null. */
    ALSO_TOP = 1 << 11,    /* The top row has it as well, */
    ONLY_TOP = 1 << 12,    /* or alone. */

    /* In text: */
    MINOR = 1 << 13,  /* A narrow terminal may leave it out. */
    SPARSE = 1 << 14, /* Zeros are blank, and a blank column goes. */
    SIGNED = 1 << 15, /* It is a change, with a sign. */
    BAR = 1 << 16,    /* It gets a bar, in place of the first percentage. */
    ADDS = 1 << 17,   /* A line for several folded rows shows their sum. */
    MARK = 1 << 18,   /* Where it is not zero, its title follows the row's name. */
};

/* A stored whole number that is absent. */
#define ABSENT INT64_MIN

/* Its column's unit says which member holds the value. All zero is an absent cell. */
struct cell {
    bool present;
    bool is_real;
    bool estimated;
    union {
        int64_t whole;
        double real;
        const char *text;
        text_list list;
        const tally_list *counters;
        const struct table *table;
    };
};

/* One row of a table. While threads and ranks are merged, the records can be those of one. */
struct cursor {
    const struct table *table;
    uint32_t row;
    const void *record;
    const void *top; /* The record of the top row. */
};

/* In postfix order. */
struct expression {
    ARRAY(struct step) steps;
    enum unit unit;
    const char *format; /* From its definition, or NULL. */
};

/* A column has a `formula`, or a function to `get` its cells, or else is stored `at` an offset. */
struct column {
    const char *key;   /* In JSON and CSV. A time's ends in _ns. NULL if it is only merged. */
    const char *title; /* In text. NULL leaves it out. */
    enum unit unit;
    const char *help;
    enum merge merge;
    size_t at;
    unsigned flags;
    const char *group;  /* The JSON object that holds it. In CSV that comes before its key. */
    size_t estimate_at; /* Of a count which says that it is an estimate, or 0. */
    const char *formula;
    struct cell (*get)(const struct cursor *at, const struct column *column);
    double argument;            /* For `get`. */
    const char *format;         /* For printf, in text and CSV. */
    const struct schema *holds; /* For UNIT_TABLE. */

    /* These are set when it joins a schema. */
    const char *name; /* Its title in CSV. */
    struct expression expression;
    struct schema *inner;
};

struct cell column_cell(const struct column *column, const struct cursor *at);

/* Whether it names its row, where the rows of an inner table follow. */
bool column_is_key(const struct column *column);

/* A list that a function has given is released with this. */
void cell_free(const struct column *column, struct cell cell);

struct cell cell_whole(int64_t value);
struct cell cell_real(double value);
struct cell cell_text(const char *text);

/* NaN if it is absent. */
double cell_number(struct cell cell);

/* Begins a function for `get`. */
#define GETTER(name)                                                                               \
    struct cell name(const struct cursor *at __attribute__((unused)),                              \
                     const struct column *column __attribute__((unused)))

/* Functions for `get`. The first three give the row's place in the table. The next gives the value
 * `at` the offset, in percent of the top row's. The last gives the percentile `argument` of the
 * histogram `at` the offset. */
GETTER(get_name);
GETTER(get_path);
GETTER(get_depth);
GETTER(get_share);
GETTER(get_percentile);

typedef ARRAY(struct column) column_list;

/* Copies an array of columns. Tables declare theirs in a function, because a constant array is full
 * of pointers, which the loader would have to write in every process that is recorded. */
#define COLUMNS(arena, all)                                                                        \
    ((column_list){memcpy(arena_alloc(arena, 1, sizeof(all)), all, sizeof(all)), COUNT_OF(all)})

#define COLUMN(...)                                                                                \
    { __VA_ARGS__ }
#define NAME_COLUMN(help)                                                                          \
    COLUMN("name", NULL, UNIT_TEXT, help, .get = get_name, .flags = IDENTIFIES)
#define ORDER_COLUMN(...)                                                                          \
    COLUMN("order", NULL, UNIT_ID, "It breaks ties in a sort", MERGE_MIN, __VA_ARGS__,             \
           NO_DATA | NO_FIELD)
#define PATH_COLUMN(help)                                                                          \
    COLUMN("path", NULL, UNIT_PATH, help, .get = get_path, .flags = IDENTIFIES)
