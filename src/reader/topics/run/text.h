/* The first and the last lines of the text report. */
#pragma once

#include "reader/report/report.h"

void run_describe(struct report *report, void *state);
