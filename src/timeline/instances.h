/* A table with a row for each call of a trace. */
#pragma once

#include "render/report.h"
#include "timeline/timeline.h"

/* Fills a planned report. A selected call keeps all of its time, and its counters. */
void instances_fill(struct report *report, struct profile *profile,
                    const struct selection *selection);
