/* A profile's trace as a stream of events, read in constant memory. */
#pragma once

#include "base/option.h"
#include "reader/profile/profile.h"
#include "store/events.h"

/* Which events are wanted. The rank is chosen when the profile is opened. */
struct selection {
    int64_t from_ns; /* Times count from the start of the run. */
    int64_t to_ns;   /* 0 for no limit. */
    int64_t least_ns;
    const char *threads; /* Patterns that a thread's name or id must match, or NULL. */
    int64_t unaligned;
};

/* --from, --to, --min-duration, --thread and --no-align. */
extern const struct option_row selection_table[];

/* Fails the arena if the times are the wrong way round. Returns whether anything is left out. */
bool selection_check(struct arena *arena, const struct selection *selection);

/* Whether a span of time touches the selected one. */
bool selection_has(const struct selection *selection, int64_t begin_ns, int64_t end_ns);

/* One thread, or with a `tid` of 0 a GPU's stream or the process's sampling phases. It lasts from
 * its first event to its EVENT_TRACK_END. */
struct track {
    uint64_t serial;  /* From 1 up, and unique in the walk. */
    uint32_t process; /* From 1 up. Unlike `pid`, it is unique across machines and execs. */
    int32_t pid;
    int32_t tid;
    uint32_t rank;
    const char *program;
    const char *host;
    char name[32];
    void *data; /* The visitor's own. NULL at first. */
};

enum event_kind {
    EVENT_TRACK,     /* The track's first event. It comes again if the thread changes its name. */
    EVENT_TRACK_END, /* Its last. */
    EVENT_BEGIN,
    EVENT_END,
    EVENT_COUNTER,
    EVENT_MARK,
    EVENT_ARROW_START,
    EVENT_ARROW_END,
    EVENT_MESSAGE, /* One end of it, matched or not, or a collective. */
};

struct event {
    enum event_kind kind;
    struct track *track;
    int64_t time_ns;
    uint32_t name;    /* In `profile->counters` for a counter, else in `profile->names`. */
    int64_t begin_ns; /* In an end. */
    bool cut;         /* In an end: the call was open, or lies partly outside what is shown. */
    int64_t amount;   /* In a counter: what was added, and the thread's total after it. */
    int64_t total;
    uint64_t arrow; /* Equal in one start and one end. */
    /* In a message, and in its arrow's ends if its size is known. Otherwise NULL. */
    const struct message_event *message;
    enum extension way; /* In a message. */
};

struct visitor {
    void (*event)(void *data, const struct event *event);
    void (*progress)(void *data, double share); /* From 0 to 1. May be NULL. */
    void *data;
    bool arrows;  /* Whether it wants them. They take memory, and a further pass. */
    bool samples; /* Whether it wants those, as calls on tracks of their own. */
    bool messages;
};

/* Fails the arena, saying how to record a trace, if the profile has none. */
void timeline_require(const struct profile *profile);

/* Visits the processes one after another, and the threads of each interleaved. On one track,
 * begins and ends are balanced, nested and in order of time; so are marks and counters among
 * themselves, but they may come before the begin of the call that they lie in. Where a trace is cut
 * or damaged, it adds a warning to the profile and goes on with what else there is. */
void timeline_walk(struct profile *profile, const struct selection *selection,
                   const struct visitor *visitor);
