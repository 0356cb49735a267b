/* CPU samples, added up by stack, function, line, caller, phase and region. */
#pragma once

#include "reader/symbols/symbols.h"
#include "reader/topics/regions/regions.h"

struct sampling {
    int64_t samples;
    int64_t partial; /* Those whose stacks do not reach their thread's start. */
    int64_t period_ns;
    int64_t sampled_ns;
    int64_t whole_run;
    int64_t timer_only;
    int64_t user_ns;
    int64_t system_ns;
    int64_t waiting_ns;
    int64_t unsampled_ns;
};

struct function {
    struct timed timed;
    struct table *callers;
};

/* A caller of a function, or a function of a group. The top row has the samples of the whole. */
struct counted {
    int64_t samples;
    int64_t total_samples;
    int64_t order;
    uint64_t visit; /* So that a stack counts once for a function that recurs in it. */
};

struct source_line {
    int64_t samples;
    const char *function;
    const char *file;
    int64_t line;
};

/* The samples of a phase's name, or of a region's name. */
struct sample_set {
    int64_t samples;
    int64_t count; /* Of a phase: how often it was open, and for how long. */
    int64_t duration_ns;
    int64_t open;
    struct table *functions;
    struct table *lines;
};

struct phase_run {
    int64_t samples;
    int64_t pid;
    int64_t open;
    int64_t start_ns;
    int64_t duration_ns;
};

struct samples {
    struct symbols *symbols;
    struct accumulator stacks; /* Regions, and then functions. */
    struct accumulator functions;
    struct table *summary;
    struct table *lines;
    struct table *regions; /* Each has only the samples for which it was innermost. */
    struct table *phases;
    struct table *instances;
    uint64_t visit;
};

extern const struct topic samples_topic;

/* The report's one set of symbols, which is opened when it is first needed. */
struct symbols *samples_symbols(struct report *report);

/* The topic's steps. */
void samples_plan(struct report *report, void *state);
void samples_add_process(struct report *report, void *state, struct loaded *loaded);

/* Adds to the page the text of a table's source lines, and of the lines around them. */
void source_text_draw(struct arena *arena, const struct table *table, struct json *json);
