/* The events that TAKT_EVENTS lists, as counters of the regions. They shut the short path. */
#pragma once

#include "recorder/hardware/meters.h"
#include "recorder/process/thread.h"
#include "recorder/process/warn.h"

enum event_warning {
    EVENT_UNAVAILABLE,
    EVENT_PARTIAL,
    EVENT_SCALED,
    EVENT_NO_TURN,
    EVENT_CLOSED,
    EVENT_FOLLOWED,
    EVENT_WARNINGS
};

struct listed_event {
    char shown[SHOWN_SIZE];
    struct event_code code;
    const char *problem;
    uint32_t counter_index;
    const char *counter_name;
    bool is_followed;                 /* By names that there is no room for. */
    bool opened;                      /* By any thread. */
    uint64_t told_in[EVENT_WARNINGS]; /* The process and the generation that have the warning. */
};

extern struct listed_event listed_events[MOST_REGION_EVENTS];
extern size_t listed_count;

/* Adds what the thread has counted since the last call to the node under its cursor, unless that is
 * its root. Call it before the cursor moves. `next` is the node that is being begun, or NULL. */
void hardware_charge(struct thread *thread, struct node *next);
