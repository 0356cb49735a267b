/* Timelines. These calls do nothing unless the run records a trace. */
#ifndef TAKT_TRACE_H
#define TAKT_TRACE_H

#include <takt/common.h>

TAKT_OPEN_

/** Puts a named instant on the calling thread's timeline. */
TAKT_API_ void takt_mark(const char *name) TAKT_OFF_();

/** Makes the flight recorder save the latest events of every thread.
 *
 * The caller's are written before this returns. Each other thread writes its own before it
 * records anything more, and until then they are safe in the profile. */
TAKT_API_ void takt_trace_save(void) TAKT_OFF_();

TAKT_CLOSE_

#endif
