/* A report: what was asked for, and all that a format needs to write it. */
#pragma once

#include "base/option.h"
#include "profile/samples.h"

#include <stdio.h>

enum format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_HTML
};
enum colour {
    COLOUR_AUTO,
    COLOUR_ALWAYS,
    COLOUR_NEVER
};

struct query {
    int64_t format;
    int64_t flat;
    int64_t threads;
    int64_t samples;
    int64_t depth;
    int64_t fold; /* In millionths, or -1 to fold only a long report. */
    int64_t reverse;
    int64_t colour;
    const char *columns;
    const char *sort;
    const char *filter;
    const char *define;
    uint32_t focus;
};

#define DEFAULT_QUERY ((struct query){.fold = -1})

extern const struct option_row query_table[];

struct column {
    const char *title;
    struct expression expression;
    const char *format; /* NULL unless the user gave one. */
    bool is_users;      /* Asked for or defined by the user, and so part of every format. */
    bool is_minor;      /* A narrow terminal may leave it out. */
    bool is_sparse;     /* Text leaves its zeros blank. */
};

typedef ARRAY(struct column) column_list;

enum sort {
    SORT_METRIC,
    SORT_NAME,
    SORT_START
};

struct report {
    struct job *job;
    struct profile *profile;
    struct metrics *metrics;
    struct query query;
    column_list columns;
    column_list across;        /* With several ranks, what CSV and JSON add for each row. */
    struct expression longest; /* And the slowest rank's time in a row. */
    enum sort sort;
    struct expression sort_key;
    table_list tables;
    const struct samples *samples;
    FILE *destination; /* Where the stream that a format writes to leads. */
};

/* Compiles the query's definitions, columns and sort key. It reads no profile. */
struct report *report_plan(struct metrics *metrics, const struct query *query);

/* Merges the profile, whose counters are those of the plan's metrics. */
void report_fill(struct report *report, struct profile *profile);

/* The same with tables that were made elsewhere. */
void report_adopt(struct report *report, struct profile *profile, table_list tables);

/* Writes and flushes. `name` stands for the stream in an error. */
void report_write(struct report *report, FILE *stream, const char *name);

/* Writes over a file. */
void report_save(struct report *report, const char *path);

/* One file for each format. */
void render_text(struct report *report, FILE *stream);
void render_csv(struct report *report, FILE *stream);
void render_json(struct report *report, FILE *stream);
void render_html(struct report *report, FILE *stream);
void render_json_samples(const struct report *report, FILE *stream);
