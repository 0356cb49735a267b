/* The paths that hold the heap, and the findings on memory. */
#pragma once

#include "reader/report/report.h"

struct table *holders_plan(struct report *report);

/* Call it before the account has added the children to their parents. */
void holders_fill(struct report *report, struct table *holders);

void holders_find(struct report *report, const struct table *holders, int64_t peak_bytes);
