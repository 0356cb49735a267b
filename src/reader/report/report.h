/* A report: a list of tables, which topics build in one pass over the processes. */
#pragma once

#include "reader/output/json.h"
#include "reader/profile/profile.h"
#include "reader/report/query.h"

struct report;

/* One kind of data. Its functions are called in this order, and any may be NULL. */
struct topic {
    size_t size; /* Of its state, which starts as zeros. */
    /* Adds its tables. Every rank of a collective report must add the same. */
    void (*plan)(struct report *report, void *state);
    /* A rank's processes come together. */
    void (*add_process)(struct report *report, void *state, struct loaded *loaded);
    void (*end_rank)(struct report *report, void *state, uint32_t rank);
    /* From here on, the tables can hold other ranks' rows, which the state knows nothing of. */
    void (*finish)(struct report *report, void *state);
    void (*find)(struct report *report, void *state);     /* It may read others' tables. */
    void (*describe)(struct report *report, void *state); /* Adds the sentences of the text. */
    void (*draw)(struct report *report, void *state, struct json *json); /* For the page. */
    bool knows_stretches; /* Otherwise it is shown no process in a report on part of a run. */
};

#define TOPIC(...)                                                                                 \
    { __VA_ARGS__ }

struct report {
    struct arena *arena;
    struct profile *profile;
    struct query query;
    struct metrics metrics;
    const struct topic *const *topics; /* NULL ends them. */
    ARRAY(void *) states;
    ARRAY(struct table *) tables;
    struct table *findings; /* The run's topic adds it. */
    const char *main;       /* The table that CSV has, and that the query's columns are for. */
    uint32_t rank;          /* In a collective report, the caller's. */
    /* From the account, once it has finished. The time is 0 if shares cannot be of it. */
    int64_t thread_time_ns;
    int64_t working_threads;
    int64_t idle_threads;
    int64_t threads_per_rank; /* From the run's description. */
    int64_t uneven_run_ns;    /* The ranks' runtime, if they wait much, or else 0. */
    bool is_overview;         /* The text is to fit one screen. */
    note_list heading;
    note_list footer;
};

/* Makes the empty tables, and checks the query. It reads no process. */
struct report *report_plan(const struct topic *const *topics, struct profile *profile,
                           struct query query);
void report_gather(struct report *report);
void report_finish(struct report *report);

/* All three. */
struct report *report_build(const struct topic *const *topics, struct profile *profile,
                            struct query query);

/* For topics. The first adds a table. The second returns NULL for a topic that is left out. */
struct table *report_add(struct report *report, const struct schema *declared);
void *report_state(const struct report *report, const struct topic *topic);

/* Whether a table, or one within it, is asked for by name. */
bool report_chose(const struct report *report, const char *name);

/* The tables with a name such as "phases.functions". Fails the arena if there is no such name. */
struct table_set report_set(const struct report *report, const char *name);

/* Every such set, the empty ones too. */
typedef ARRAY(struct table_set) set_list;
set_list report_sets(const struct report *report);
