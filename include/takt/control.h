/* Switching recording on and off, and labelling the run. */
#ifndef TAKT_CONTROL_H
#define TAKT_CONTROL_H

#include <takt/common.h>

TAKT_OPEN_

/** Switches recording on or off for the whole process, and returns the previous state.
 *
 * Recording starts off, unless the program runs under `takt run` or with TAKT_OUTPUT. Without
 * either, the data stays in memory. Switching off keeps the data. A call that began while
 * recording was on is timed to its end. */
TAKT_API_ bool takt_enable(bool on) TAKT_OFF_(false);

/** Whether recording is on. */
TAKT_API_ bool takt_is_enabled(void) TAKT_OFF_(false);

/** Discards this process's calls, counter values and error counts, and its trace.
 *
 * The wall time in its own reports starts again; a profile keeps that of the whole run.
 * Calls that are open are discarded too, and their ends are ignored without a warning. Counter
 * handles, metrics, the level and the on or off state are kept. */
TAKT_API_ void takt_reset(void) TAKT_OFF_();

/** Records only the regions whose level is at most `level`, and returns the previous threshold.
 *
 * Plain regions have level 0 and are always kept. Do not move the threshold past the level of a
 * TAKT_BEGIN_AT that is still open. */
TAKT_API_ int takt_set_level(int level) TAKT_OFF_(0);

/** Gives the run a label, as `takt run --meta KEY=VALUE` does, or changes the label's value.
 *
 * A key has 1 to 47 bytes and no '=' or ',', and a value has at most 255. A process can set 64
 * keys. Returns 0, or -errno with the reason in takt_error(). Added in 1.1. */
TAKT_API_ int takt_meta_set(const char *key, const char *value) TAKT_OFF_(0);

TAKT_CLOSE_

#endif
