/* Handing a place in the tree to another thread. */
#ifndef TAKT_CONTEXT_H
#define TAKT_CONTEXT_H

#include <takt/common.h>

TAKT_OPEN_

/** A path in the tree. It is a plain value that needs no release, and it stays valid in its own
 * process after the region and the thread have ended. 0 is the top of the tree. */
typedef uint64_t takt_context;

/** The path of the calling thread's innermost open region. */
TAKT_API_ takt_context takt_context_get(void) TAKT_OFF_(0);

/** Puts the calling thread's regions and counters under `context`, until takt_context_leave.
 *
 * Contexts nest with each other and with regions. The thread that made a context may enter it. */
TAKT_API_ void takt_context_enter(takt_context context) TAKT_OFF_();

/** Returns to where the calling thread was before its latest takt_context_enter. */
TAKT_API_ void takt_context_leave(void) TAKT_OFF_();

TAKT_CLOSE_

#endif
