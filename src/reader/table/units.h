/* Numbers as people read them: three or four digits and a unit. */
#pragma once

#include "reader/output/terminal.h"
#include "reader/table/column.h"

struct readable {
    char text[40];
};

/* Under `aligned`, units are padded so that the digits line up. */
struct readable readable(double value, enum unit unit, bool aligned);

#define ESTIMATE_MARK "~"

/* The same, with a mark before it if it is an estimate. */
struct readable marked(struct readable figure, bool is_estimate);

/* For sentences. Each lasts until the end of its statement. */
#define COUNT(count) (readable((double)(count), UNIT_COUNT, false).text)
#define TIME(ns) (readable((double)(ns), UNIT_TIME, false).text)
#define BYTES(bytes) (readable((double)(bytes), UNIT_BYTES, false).text)
#define ESTIMATE(value, unit, is_estimate)                                                         \
    (marked(readable((double)(value), unit, false), is_estimate).text)
#define PLURAL(count) ((count) == 1 ? "" : "s")

/* NaN unless there is a whole. */
double percent_of(double part, double whole);

#define ERROR_SIGN unicode_or("±", "+/-")
