/* What is asked of a report. */
#pragma once

#include "base/option.h"
#include "reader/profile/history.h"
#include "reader/table/metric.h"

enum format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_HTML
};

#define REPORT_FORMATS "text|csv|json|html"

/* For --table: the names of the tables, in place of one. */
#define TABLE_LIST "list"

struct query {
    int64_t format; /* -1 if it was not given, which is text. */
    int64_t flat;
    int64_t threads;
    int64_t samples;
    int64_t internals;
    int64_t source;
    int64_t depth;
    int64_t fold; /* In millionths, or -1 to fold only a long table. */
    int64_t reverse;
    int64_t colour;
    const char *table;
    const char *columns;
    const char *sort;
    const char *filter;
    const char *define;

    bool instances;   /* The caller gives the regions' rows, one for each call of a trace. */
    bool one_table;   /* Only the chosen table needs to be whole, so slow work can be skipped. */
    bool any_counter; /* Unknown names are taken for counters, to check the syntax alone. */
    bool collective;  /* The tables of other ranks will be added. */
    bool is_stretch;  /* Only this part of the run is wanted. */
    struct stretch stretch;
    uint32_t focus; /* If not 0, only what lies under the node with this id. */
    void (*predefine)(struct metrics *metrics); /* Adds the program's definitions. */
};

#define DEFAULT_QUERY ((struct query){.format = -1, .fold = -1})

extern const struct option_row query_table[];

/* The format that a file's extension stands for, unless `format` was given. `path` may be NULL. */
enum format format_for(int64_t format, const char *path);

/* Compiles the query's definitions, columns and sort key, and gives them to these schemas. The
 * fields are the columns of the first. */
void query_apply(const struct query *query, struct schema *const *schemas, size_t count);

/* Adds a column that names those of a row's metrics which rest on an estimate. */
void query_list_estimates(struct schema *schema);
