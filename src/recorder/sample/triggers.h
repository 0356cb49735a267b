/* The decisions of the triggers. They read no clock and take no lock: the caller gives the time,
 * and keeps two threads out of one trigger. */
#pragma once

#include <takt/sample.h>

struct rule {
    struct rule *next;
    const char *name;
    takt_predicate start;
    takt_predicate stop;
    void *data;
    uint64_t ticket;
    bool spent; /* It has stopped, and its start has not been false since. */
};

/* Calls one of the predicates, and makes at most one transition. */
void rule_poll(struct rule *rule);

/* Closes the rule's phase, and arms it again. */
void rule_release(struct rule *rule);

struct window {
    struct window *next;
    const char *name;
    int64_t duration_ns;
    int64_t interval_ns; /* 0 for a window that opens once. */
    int64_t next_ns;     /* When it opens next. */
    int64_t closes_ns;
    uint64_t ticket;
};

/* Opens and closes a list of windows as is due. Returns when to call it next, or INT64_MAX. */
int64_t windows_step(struct window *windows, int64_t now_ns);

enum {
    HISTORY = 100
};

struct metric_trigger {
    bool on;
    double utilisation;
    double bandwidth;
    uint64_t ticket;
    bool investigating; /* Its phase is the one for low efficiency. */
    uint64_t count;
    takt_reading history[HISTORY];
};

void metric_update(struct metric_trigger *trigger, takt_reading reading);
size_t metric_history(const struct metric_trigger *trigger, takt_reading *readings, size_t room);
