/* Metrics: expressions over a row's cells. docs/metrics.md describes the language. */
#pragma once

#include "reader/table/table.h"

enum operation {
    OP_NUMBER,
    OP_FIELD,
    OP_PERCENTILE,
    OP_COUNTER,
    OP_REDUCED,
    OP_UNARY,
    OP_BINARY,
};

enum reducer {
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_SUM,
    REDUCE_AVG,
    REDUCE_MAX_RANK,
};

struct step {
    enum operation operation;
    uint32_t index; /* Of the counter or the reduction, or a hash of the name. */
    enum reducer reducer;
    double number;
    const struct column *column; /* What it reads. */
    double (*unary)(double x, void *data);
    double (*binary)(double x, double y, void *data);
    void *data;
};

struct function_row {
    const char *name;
    struct step call;
};

/* It ends with a NULL name. Operators are functions named by their sign, and "neg". */
extern const struct function_row function_table[];

enum across {
    ACROSS_THREADS,
    ACROSS_RANKS,
    ACROSS_KINDS
};

/* What is to be evaluated for each thread or rank. Every reducer reads the one spread. */
struct reduction {
    enum across across;
    struct expression operand;
};

/* A metric or a function of the user's. */
struct definition {
    const char *name;
    struct expression expression;
    struct step call; /* Its operation is OP_NUMBER in a metric. */
    bool replaced;
};

/* The names that expressions can use, and the reductions that they have asked for so far. */
struct metrics {
    struct arena *arena;
    struct texts *counters;
    const struct schema *schema; /* Whose columns are the fields of the user's expressions. */
    bool any_counter;            /* Takes unknown names for counters, to check the syntax alone. */
    ARRAY(struct definition) definitions;
    ARRAY(struct reduction) reductions;
    struct map reductions_by_hash;
    size_t step_count;
    double *stack;
};

/* These fail the arena on a mistake, naming its cause and its place. A built-in expression does not
 * see the user's definitions. */
struct expression metric_compile(struct metrics *metrics, const char *text);
struct expression metric_compile_built_in(const struct schema *schema, const char *text);
void metric_define(struct metrics *metrics, const char *name, const char *text);
void metric_define_function(struct metrics *metrics, const char *name, struct step call);

/* The index of this reduction, which is added unless an equal one is there. It takes the steps. */
uint32_t metric_add_reduction(struct metrics *metrics, struct reduction reduction);

/* Equal in two processes that have asked for the same reductions, over the same counters. */
uint64_t metric_signature(const struct metrics *metrics);

/* Reads "name = expression", with an optional ": format" after it. */
void metric_define_line(struct metrics *metrics, const char *line);

/* The length of `text` up to the first of `stops` that is outside brackets and quotes. */
size_t metric_span(const char *text, const char *stops);

/* Cuts an optional ": format" off `text`, checks it, and returns it or NULL. */
const char *metric_take_format(struct arena *arena, char *text);

/* The value, or NaN if it is missing. Times are in seconds. */
double metric_evaluate(const struct expression *expression, const struct cursor *at);

/* Whether the value rests on an estimate. */
bool metric_is_estimate(const struct expression *expression, const struct cursor *at);
