/* Where each thread of a running program is. */
#pragma once

#include "reader/report/report.h"

enum {
    LONGEST_PATH = 5
};

/* A row for each thread, with the one that has been longest in its innermost call first. For a
 * program with no regions, the threads' stacks. */
struct table *live_threads(struct report *report);
