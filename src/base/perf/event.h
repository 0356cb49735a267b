/* Counting events of the CPU and of the kernel on one thread, through perf_event. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What the kernel is asked to count. */
struct event_code {
    uint32_t type;
    bool in_user;
    bool in_kernel;
    uint64_t config[3];
};

/* The hardware has few counters, and the kernel lets events take turns on them. */
struct event_reading {
    uint64_t count;
    uint64_t enabled_ns; /* How long the thread has run, */
    uint64_t running_ns; /* and for how much of that the event had a counter. */
};

/* An open event. All zero is a closed one. */
struct event {
    int fd;
    uint64_t id; /* The kernel's, to tell whether `fd` is still ours. */
};

/* These three return NULL, or a static text that says why the event cannot be counted. */

/* Looks a name up in libpfm4, which the first call loads. Threads must take turns. */
const char *event_encode(const char *name, struct event_code *code);

/* Starts counting on the calling thread. */
const char *event_open(const struct event_code *code, struct event *event);

/* Encodes, opens and closes an event. Libraries list events that the machine then refuses. */
const char *event_probe(const char *name);

/* Returns false, and leaves the event closed, if the program has closed its descriptor. */
bool event_read(struct event *event, struct event_reading *reading);

void event_close(struct event *event);

/* What would be counted in `ns`, at the rate of a reading whose event has had a turn. */
uint64_t event_estimate(const struct event_reading *rate, uint64_t ns);
