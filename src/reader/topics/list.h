/* The topics of a report. docs/tables.md says how to add one. */
#pragma once

#include "reader/report/report.h"

/* In the order of the text. NULL ends them. */
extern const struct topic *const all_topics[];
