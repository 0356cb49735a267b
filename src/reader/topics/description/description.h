/* What a run was: its size, its machines, its build, and the user's labels. */
#pragma once

#include "reader/report/report.h"

struct description {
    const char *program; /* That which has most of the time, or NULL. */
    int64_t ranks;
    int64_t threads; /* Of each rank. */
    int64_t nodes;
    text_list cpus;
    text_list mpi;
    text_list compilers;
    text_list labels; /* Each is "key=value", in the order of the keys. */
};

/* Of a finished report. */
const struct description *description_of(const struct report *report);

/* The value of a label in such a list, or NULL. */
const char *label_value(text_list labels, const char *key);

/* A label's number, or that of the "ranks", "threads", "nodes" or "cores". NaN if there is none. */
double description_size(const struct description *run, const char *by);

/* How many threads a rank has worked with, side by side. */
int64_t count_threads(const struct report *report);
