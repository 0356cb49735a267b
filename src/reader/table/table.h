/* A typed table, flat or tree-shaped. Each row has a name and a record, which is a struct of the
 * table's own. Row 0 is the top: it has no name, and holds the figures of the whole. */
#pragma once

#include "reader/output/terminal.h"
#include "reader/table/column.h"

/* How `takt diff` judges a table's rows. */
enum compared {
    COMPARED_ON_REQUEST,
    COMPARED_UNJUDGED, /* It is always shown, and judged only on request. */
    COMPARED_TOTAL,
    COMPARED_TIMED,   /* By total time, knowing the lengths of the calls. */
    COMPARED_SAMPLED, /* By self time. */
};

enum {
    ALL_ROWS = INT32_MAX
};

/* What the user has asked of a table's rows. All zero shows them all, in the table's own order. */
struct choice {
    const struct column *sort;
    bool by_name;
    bool by_start;
    bool reverse;
    const char *filter;
    int64_t depth;
    int64_t fold; /* In millionths, or -1 to fold only a long table. */
};

/* A kind of table. A topic declares it, and schema_open makes the copy that tables use. Columns are
 * named here by their titles in CSV. */
struct schema {
    const char *name; /* For --table, or NULL if it is only for the text. */
    const char *noun; /* What a row is. */
    const char *help;
    column_list (*declared)(struct arena *arena);
    size_t record_size;
    const char *sort;        /* Amounts go from the largest, and the others from the smallest. */
    const char *total;       /* What a row weighs, which is a whole number, */
    const char *self;        /* what it weighs without its children, */
    const char *count;       /* and how often it happened. */
    const char *cpu_samples; /* If it weighs more than CPU time, its own samples, */
    const char *cpu;         /* and the time that they stand for. */
    enum compared compared;
    bool single;    /* The top is its only row. */
    bool unique;    /* Its rows are never merged. */
    bool by_region; /* Its paths begin with regions, so --filter and --depth always apply. */
    size_t most;    /* If not 0, table_trim keeps so many rows. */

    const char *json;     /* Where the JSON report has its rows, such as "tasks.kinds", */
    const char *json_top; /* and the cells of its top row. "" is the report itself. */
    /* If set, it picks rows for `json_other`, where they have the columns of the top row. */
    bool (*is_other)(const struct cursor *at);
    const char *json_other;

    const char *tab; /* The view of the page that shows it, which is made if need be. */

    const char *title;   /* Of the names in text, if that is not the noun. */
    uint32_t shown;      /* How many rows the text report shows. */
    bool shows_ends;     /* Those are the first and the last. */
    bool leads;          /* It comes before the main table. */
    int widest;          /* If not 0, the room for names, and each line is made to fit. */
    const char *elided;  /* Where this is not 0, rows above are left out. */
    int64_t fold;        /* In millionths of the top's weight. Text leaves lighter rows out, */
    const char *fold_by; /* by this column, if not by `total`. */
    const char *(*label)(const struct cursor *at); /* In place of the row's name. */
    enum paint (*paint)(const struct cursor *at);  /* A hot row is shown past that limit. */

    /* These are set when it is opened. */
    struct arena *arena;
    struct metrics *metrics;
    struct texts *names;
    ARRAY(struct column *) columns;
    column_list merged; /* Copies of the columns that have a rule for it. */
    bool keyed;
    struct choice choice;
    const struct column *peak; /* If set, a row that is heavy by this column is not folded. */
};

#define TABLE(name, noun, help, columns, record, ...)                                              \
    { name, noun, help, columns, .record_size = sizeof(record), __VA_ARGS__ }

struct row {
    uint32_t parent;
    uint32_t name; /* Among the schema's names, or NONE. */
    uint32_t depth;
};

/* A line of text that goes with a table. Names in it are escaped already. */
struct note {
    const char *text;
    enum paint paint;
};

typedef ARRAY(struct note) note_list;

struct table {
    struct schema *schema;
    ARRAY(struct row) rows; /* Each comes after its parent. */
    char *records;
    size_t stride;
    struct map by_key;
    bool present;   /* It is part of the report even with no rows. */
    bool sampled;   /* Its times come from samples. */
    bool estimates; /* Some of its cells may be estimates. */
    uint32_t ranks; /* How many went into it. */
    note_list heading;
    note_list notes;
};

struct schema *schema_open(const struct schema *declared, struct metrics *metrics,
                           struct texts *names);
struct column *schema_add(struct schema *schema, struct column column);

/* These return NULL if there is none. */
struct column *schema_column(const struct schema *schema, const char *name);
struct column *schema_column_of(const struct schema *schema, enum unit unit);

struct table *table_new(struct schema *schema);

/* The table that a row's cell holds, which is made if need be. `at` is the column's offset. */
struct table *table_inner(struct table *table, uint32_t row, size_t at);

bool table_has_rows(const struct table *table);

/* Adding a row makes the addresses of all records invalid. */
ALWAYS_INLINE void *table_record(const struct table *table, size_t row) {
    return table->records + row * table->stride;
}

/* Goes through the records of all rows but the top. */
#define FOR_RECORDS(type, record, table)                                                           \
    for (__typeof__(type) *(record) = table_record(table, 1);                                      \
         (void *)(record) < table_record(table, (table)->rows.count);                              \
         (record) = (void *)((char *)(record) + (table)->stride))

uint32_t table_row_of(const struct table *table, const void *record);

struct cursor table_at(const struct table *table, size_t row);
struct cell table_cell(const struct table *table, size_t row, const struct column *column);

/* The row with this name under `parent`. The first returns NONE if there is none, and the second
 * makes it, with a record of zeros. */
uint32_t table_find(const struct table *table, uint32_t parent, uint32_t name);
uint32_t table_row(struct table *table, uint32_t parent, uint32_t name);

/* Merges a record into the row that has its name and its keys, or makes that row. It uses the
 * record up, and returns the row. */
uint32_t table_add(struct table *table, uint32_t parent, uint32_t name, void *record);

/* Merges the first `size` bytes of two records by their columns' rules, and uses `from` up. */
void record_merge(const struct schema *schema, void *to, void *from, size_t size);

/* Drops the rows of a flat table that `keeps` refuses. No row can be looked up afterwards. */
void table_filter(struct table *table, bool (*keeps)(void *record, void *data), void *data);

/* Makes `table` show the rows of another, whose records begin like its own. */
void table_share_rows(struct table *table, const struct table *from);

/* What a row is called. It is not escaped. */
const char *table_label(const struct table *table, uint32_t row);

/* The labels from the top down to a row. Release the list with arena_free. */
text_list table_path(const struct table *table, uint32_t row);

/* A table, which may lie in a cell of another. */
struct part {
    const struct table *table;
    const struct part *outer;
    uint32_t row; /* Of the outer table. */
};

typedef ARRAY(struct part) part_list;

/* Tables of one kind, such as the functions of each phase. */
struct table_set {
    const char *name;
    ARRAY(struct schema *) schemas; /* Those of the outer tables, and then their own. */
    part_list parts;
};

struct table_set set_of_table(const struct table *table);

/* The tables in one of a set's columns. */
struct table_set set_within(struct table_set outer, const struct column *column);

struct schema *set_schema(struct table_set set);
bool set_has_rows(struct table_set set);

#define NOTE(arena, list, paint, ...)                                                              \
    (*ARRAY_PUSH(arena, list) = (struct note){arena_format(arena, __VA_ARGS__), paint})
