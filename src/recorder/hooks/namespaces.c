/* Keeps takt's background thread out of the way of calls that can need a single-threaded process.
 */
#include "recorder/background/poller.h"
#include "recorder/libc/wrap.h"
#include "recorder/process/start_order.h"

#include <sched.h>

#define WRAPPED(X) X(unshare) X(setns)
DEFINE_REAL(WRAPPED)

__attribute__((constructor(START_WRAPPERS))) static void at_load(void) {
    find_real();
}

static int resume(bool paused, int result) {
    if (paused)
        poller_resume();
    return result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORT int unshare(int flags) {
    bool paused = poller_pause();
    return resume(paused, REAL(unshare)(flags));
}

EXPORT int setns(int fd, int kind) {
    bool paused = poller_pause();
    return resume(paused, REAL(setns)(fd, kind));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
