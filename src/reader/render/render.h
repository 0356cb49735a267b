/* Writes reports and tables in each format. Nothing here knows a topic. */
#pragma once

#include "reader/report/report.h"

enum {
    USUAL_COLUMNS = 100 /* For text that must fit, where there is no terminal. */
};

/* Writes in the query's format, and flushes. `name` stands for the stream in an error. */
void report_write(struct report *report, FILE *stream, const char *name);

/* Writes over a file. */
void report_save(struct report *report, const char *path);

/* With no `set`, these write the whole report. */
void render_text(const struct report *report, const struct table_set *set,
                 const struct terminal *terminal);
void render_json(const struct report *report, const struct table_set *set, struct json *json);
void render_html(struct report *report, const struct table_set *set, FILE *stream);

void render_csv(struct table_set set, FILE *stream);

/* A table's rows in aligned columns. Returns how many it folded for being light. */
size_t render_grid(const struct table *table, const struct terminal *terminal);

/* One sentence of a findings' list. Its names are escaped already. */
void render_claim(struct arena *arena, const char *text, const struct terminal *terminal);

void render_notes(note_list notes, const struct terminal *terminal);
void render_findings(const struct table *findings, const struct terminal *terminal);
void render_warnings(const struct texts *warnings, const struct terminal *terminal);

/* Members of the open object: each table where its schema puts it. */
void render_json_tables(struct table *const *tables, size_t count, struct json *json);

/* Members of the open object: a set's name and help, and the columns of its rows in the report. */
void render_json_columns(struct table_set set, struct json *json);

/* The page has two blocks of JSON, which page/types.d.ts describes: its data, and the extras. */
struct json page_begin(FILE *stream);
void page_begin_extras(struct json *json);
void page_end(struct json *json);

/* A member of the extras: the tables that have a tab. */
void render_page_tables(struct table *const *tables, size_t count, struct json *json);

/* The page up to its data, which the build makes from the files in src/page. */
extern const unsigned char html_page[];
