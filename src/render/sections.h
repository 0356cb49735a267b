/* The parts of a report that only some runs have data for.
 *
 * A text section comes after the tables and ends in a blank line. A JSON section is members of the
 * report's object, each with a comma before it. */
#pragma once

#include "render/terminal.h"

void ranks_write(struct report *report, const struct terminal *terminal);
void gpu_write(struct report *report, const struct terminal *terminal);
void tasks_write(struct report *report, const struct terminal *terminal);

/* This one is members of a row's object. */
void render_json_across(struct report *report, FILE *stream, const struct table *table,
                        const struct row *row);

void render_json_ranks(struct report *report, FILE *stream);
void render_json_gpu(struct report *report, FILE *stream);
void render_json_tasks(struct report *report, FILE *stream);
