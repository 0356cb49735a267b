/* A table with a row for each call of a trace. */
#pragma once

#include "reader/report/report.h"
#include "reader/timeline/timeline.h"

/* Gives the regions of a report that was planned for `instances` their rows. A selected call keeps
 * all of its time, and its counters. */
void instances_fill(struct report *report, const struct selection *selection);
