/* What is most worth a look in a run. Each topic finds its own, by the rules of docs/findings.md.
 */
#pragma once

#include "reader/report/report.h"

/* Shares of the run. Some waiting is the price of running in parallel, so that needs more. */
#define LEAST_SHARE 0.1
#define LEAST_WAITING 0.2

/* A finding that explains others stands before them, whatever is at stake. */
enum precedence {
    PRECEDENCE_USUAL,
    PRECEDENCE_PLACEMENT,
    PRECEDENCE_HANG,
};

struct finding {
    const char *kind;
    double at_stake_ns; /* An estimate of the elapsed time that a cure would save. */
    double least_ns;    /* A smaller stake is not worth a finding. */
    bool estimated;     /* Its times are estimates, as under a budget. */
    const struct table *table;
    uint32_t row;      /* 0 if it is about no one row. */
    const char *ranks; /* Those that it is about, as in "0,2-5", or NULL. */
    enum precedence precedence;
    text_list path;  /* In place of a row. */
    int64_t from_ns; /* When it began, or 0. */
    bool is_untimed; /* No time is at stake. */
};

extern const struct schema findings_schema;

/* Adds a finding with this claim, and returns true, if enough is at stake. */
bool report_find(struct report *report, struct finding finding, const char *format, ...)
    PRINTF(3, 4);

/* Drops all but those that take precedence. */
void findings_keep_urgent(struct table *findings);

/* For a claim: the end of a row's path, which is "" for row 0. */
const char *row_shown(const struct table *table, uint32_t row);
