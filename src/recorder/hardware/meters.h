/* The events that a thread has open, for its tasks and for its regions. */
#pragma once

#include "base/perf/event.h"
#include "recorder/hardware/fields.h"

enum {
    MOST_REGION_EVENTS = 32
};

struct meter {
    struct event event;
    const char *problem;       /* Why it could not be opened. It is tried only once. */
    struct event_reading last; /* For regions: the latest reading. */
};

struct meters {
    struct meter of_tasks[HARDWARE_FIELDS];
    struct meter of_regions[MOST_REGION_EVENTS];
};

/* The calling thread's, or NULL if memory has run out. They are closed when it ends. A forked
 * child finds them zeroed, and so opens its own. */
struct meters *meters_of_thread(void);

/* Reads the event, which is opened if need be. If its id has changed, so has its zero point. */
bool meter_read(struct meter *meter, const struct event_code *code, struct event_reading *reading);
