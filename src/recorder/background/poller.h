/* takt's one background thread, which serves the rules, the windows, periodic callbacks and `takt
 * ctl`. It runs only while one of them needs it. Calls return 0 or -errno. */
#pragma once

#include "recorder/sample/triggers.h"

/* At start-up, after start_early. */
void poller_set_up(void);

int poller_add_rule(const char *name, takt_predicate start, takt_predicate stop, void *data);
int poller_monitor(bool on);

int poller_add_window(int64_t duration_ns, int64_t interval_ns);
int poller_windows(bool on);

/* One phase, after a delay. */
int poller_add_timed(int64_t delay_ns, int64_t duration_ns);

/* Runs `callback` at this interval from now on. A forked child has none. */
int poller_add_periodic(int64_t interval_ns, void (*callback)(void));

/* The same for a callback that runs at once, and returns how long to wait each time. */
int poller_add_adaptive(int64_t (*callback)(void));

/* Watches for `takt ctl` from now on. */
int poller_listen(void);

/* Ends the thread until poller_resume. Returns false if there is none, and so nothing to resume. */
bool poller_pause(void);
void poller_resume(void);

/* In a forked child, which has no such thread. */
void poller_forget(void);
