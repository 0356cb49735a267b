/* What a process's own report and a group's share: their options, and where they go. */
#pragma once

#include "reader/report/report.h"

#include <takt/report.h>

enum target {
    TO_STREAM,
    TO_PATH,
    TO_STRING
};

struct request {
    const takt_report_options *options;
    enum target target;
    FILE *stream;
    const char *path;
    char *string;
    size_t length;
};

/* Fails the arena if the options are wrong. */
struct query request_query(struct arena *arena, const struct request *request);

void request_deliver(struct request *request, struct report *report);

/* After the job: the string that was made, or NULL if there is none or `result` is a failure. */
char *request_string(struct request *request, int result);
