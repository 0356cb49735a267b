/* Evaluates an expression, and gives the built-in functions their meanings. */
#include "base/libm.h"
#include "reader/table/metric.h"

#include <math.h>

#define MATHS(call) (libm() ? libm()->call : NAN)

#define UNARY(X)                                                                                   \
    X("neg", negate, -x)                                                                           \
    X("abs", absolute, fabs(x))                                                                    \
    X("sqrt", root, MATHS(sqrt(x)))                                                                \
    X("exp", exponential, MATHS(exp(x)))                                                           \
    X("log", log_e, MATHS(log(x)))                                                                 \
    X("log2", log_2, MATHS(log2(x)))                                                               \
    X("log10", log_10, MATHS(log10(x)))                                                            \
    X("floor", down, MATHS(floor(x)))                                                              \
    X("ceil", up, MATHS(ceil(x)))                                                                  \
    X("round", nearest, MATHS(round(x)))

#define BINARY(X)                                                                                  \
    X("+", add, x + y)                                                                             \
    X("-", subtract, x - y)                                                                        \
    X("*", multiply, (x) * (y))                                                                    \
    X("/", divide, y == 0 ? NAN : x / y)                                                           \
    X("pow", power, MATHS(pow(x, y)))                                                              \
    X("min", smaller, MIN(x, y))                                                                   \
    X("max", larger, MAX(x, y))

#define DEFINE_UNARY(name, function, result)                                                       \
    static double function(double x, void *data __attribute__((unused))) {                         \
        return result;                                                                             \
    }
#define DEFINE_BINARY(name, function, result)                                                      \
    static double function(double x, double y, void *data __attribute__((unused))) {               \
        return result;                                                                             \
    }
#define LIST_UNARY(name, function, result) COLUMN(name, {OP_UNARY, .unary = (function)}),
#define LIST_BINARY(name, function, result) COLUMN(name, {OP_BINARY, .binary = (function)}),

UNARY(DEFINE_UNARY)
BINARY(DEFINE_BINARY)

const struct function_row function_table[] = {UNARY(LIST_UNARY) BINARY(LIST_BINARY){0}};

static double reduced_value(const struct spread *spread, enum reducer reducer) {
    if (!spread->count)
        return NAN;
    switch (reducer) {
    case REDUCE_MIN:
        return spread->min;
    case REDUCE_MAX:
        return spread->max;
    case REDUCE_SUM:
        return spread->sum;
    case REDUCE_AVG: /* Rounding can take a mean of equal values past them. */
        return isfinite(spread->sum)
                   ? MAX(MIN(spread->sum / (double)spread->count, spread->max), spread->min)
                   : NAN;
    case REDUCE_MAX_RANK:
        return spread->max_rank == NONE ? NAN : (double)spread->max_rank;
    }
    return NAN;
}

static const void *field_of(const struct step *step, const struct cursor *at) {
    return (const char *)at->record + step->column->at;
}

/* The step's number is what the cell is divided by. */
static double field_value(const struct step *step, const struct cursor *at) {
    const struct column *column = step->column;
    if (column->get || column->flags & REAL)
        return cell_number(column_cell(column, at)) / step->number;
    int64_t value = *(const int64_t *)field_of(step, at);
    return value == ABSENT ? NAN : (double)value / step->number;
}

static double operand_value(const struct step *step, const struct cursor *at) {
    if (step->operation == OP_NUMBER)
        return step->number;
    if (step->column->flags & TIMED && at->table->sampled)
        return NAN;
    if (step->operation == OP_FIELD)
        return field_value(step, at);
    if (step->operation == OP_COUNTER)
        return (double)tally_get(field_of(step, at), step->index);
    if (step->operation == OP_PERCENTILE) {
        const struct histogram *lengths = field_of(step, at);
        return lengths->count ? (double)histogram_percentile(lengths, step->number) / 1e9 : NAN;
    }
    const struct spread *spreads = *(struct spread *const *)field_of(step, at);
    return spreads ? reduced_value(&spreads[step->index], step->reducer) : NAN;
}

double metric_evaluate(const struct expression *expression, const struct cursor *at) {
    double *top = at->table->schema->metrics->stack;
    FOR_EACH (step, expression->steps) {
        if (step->operation == OP_UNARY) {
            *top = step->unary(*top, step->data);
        } else if (step->operation == OP_BINARY) {
            top--;
            *top = step->binary(top[0], top[1], step->data);
        } else {
            *++top = operand_value(step, at);
        }
        /* Whatever is computed from a missing value is missing too. */
        if (!isfinite(*top))
            return NAN;
    }
    return *top;
}

bool metric_is_estimate(const struct expression *expression, const struct cursor *at) {
    const struct metrics *metrics = at->table->schema->metrics;
    FOR_EACH (step, expression->steps) {
        if (step->operation == OP_REDUCED &&
            metric_is_estimate(&metrics->reductions.items[step->index].operand, at))
            return true;
        if (step->operation == OP_FIELD && column_cell(step->column, at).estimated)
            return true;
    }
    return false;
}
