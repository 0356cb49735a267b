/* A report's columns: the user's, and those that suit the data. */
#pragma once

#include "render/report.h"

/* Compiles a list such as "calls,t:%.2f". */
void columns_add_users(struct report *report, const char *list);

/* Asks for the reductions that a report on several ranks shows, before its tables are built. */
void columns_plan_ranks(struct report *report);

/* Puts the columns that suit the tables before the user's. They need no new reduction. */
void columns_add_defaults(struct report *report);

/* A title and a value as CSV has them: a time is in nanoseconds, and its title says so. */
const char *column_plain_title(struct job *job, const struct column *column);
double column_plain_value(const struct column *column, double value);
