/* The program's own metrics: named expressions over a region's times and counters.
 *
 * They become columns of the reports that this process prints. These calls allocate, so they are
 * not for signal handlers. */
#ifndef TAKT_METRIC_H
#define TAKT_METRIC_H

#include <takt/common.h>

TAKT_OPEN_

/** Defines or replaces a metric, such as ("ns_per_cell", "1e9 * t / cells").
 *
 * The counters, metrics and functions that it names must exist already, and it keeps the meaning
 * that they have now. Returns 0 or -errno. */
TAKT_API_ int takt_metric_define(const char *name, const char *expression) TAKT_OFF_(0);

/** Makes a C function callable from later expressions. It runs on the thread that reports, and is
 * given `data`, which must stay valid for as long as reports are made. Returns 0 or -errno. */
TAKT_API_ int takt_metric_unary(const char *name, double (*function)(double x, void *data),
                                void *data) TAKT_OFF_(0);
TAKT_API_ int takt_metric_binary(const char *name,
                                 double (*function)(double x, double y, void *data), void *data)
    TAKT_OFF_(0);

/** Evaluates `expression` for the regions called `region`, over all their callers. A missing
 * value, such as a division by zero, is NaN. Returns 0, -ENOENT for no such region, or -errno. */
TAKT_API_ int takt_metric_value(const char *region, const char *expression, double *value)
    TAKT_OFF_(-ENOENT);

TAKT_CLOSE_

#endif
