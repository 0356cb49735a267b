/* The program's definitions are kept as it gave them, and compiled anew for each report. */
#include "api/call.h"
#include "recorder/regions/counter.h"

#include <stdlib.h>
#include <takt/metric.h>

struct given {
    const struct given *older;
    const char *name;
    const char *expression; /* NULL for a function. */
    struct step call;
};

/* The list only grows, by one atomic store, so that it needs no lock that a fork could catch. */
static const struct given *newest;

static void apply(struct metrics *metrics, const struct given *given) {
    if (given->expression)
        metric_define(metrics, given->name, given->expression);
    else
        metric_define_function(metrics, given->name, given->call);
}

/* Whether one of the later definitions, newest first, replaces this one before any can use it. A
 * program that redefines a metric at every step must not pay for all the earlier steps. */
static bool is_superseded(const struct given *given, const struct given **later, size_t count) {
    while (count--) {
        if (later[count]->expression && strstr(later[count]->expression, given->name))
            return false;
        if (later[count]->call.operation == given->call.operation &&
            strcmp(later[count]->name, given->name) == 0)
            return true;
    }
    return false;
}

void api_add_counters(struct arena *arena, struct texts *counters) {
    for (const struct takt_counter *counter = counter_newest(); counter; counter = counter->older)
        texts_add(arena, counters, counter->name);
}

void api_define(struct metrics *metrics) {
    struct arena *arena = metrics->arena;
    ARRAY(const struct given *) list = {0};
    for (const struct given *given = ACQUIRE(newest); given; given = given->older)
        if (!is_superseded(given, list.items, list.count))
            *ARRAY_PUSH(arena, list) = given;
    api_add_counters(arena, metrics->counters);
    while (list.count)
        apply(metrics, list.items[--list.count]);
}

static void add(struct arena *arena, void *data) {
    const struct given *given = data;
    api_require(arena, given->name, "name");
    if (!given->expression && !given->call.unary && !given->call.binary)
        api_require(arena, NULL, given->call.operation == OP_NUMBER ? "expression" : "function");
    apply(&report_plan(only_regions, profile_of_self(arena, NULL), VALUE_QUERY)->metrics, given);

    size_t name_size = strlen(given->name) + 1;
    size_t expression_size = given->expression ? strlen(given->expression) + 1 : 0;
    struct given *kept = malloc(sizeof *kept + name_size + expression_size);
    if (!kept)
        arena_fail(arena, ENOMEM, "out of memory");
    char *texts = (char *)(kept + 1);
    *kept =
        (struct given){ACQUIRE(newest), memcpy(texts, given->name, name_size), .call = given->call};
    if (given->expression)
        kept->expression = memcpy(texts + name_size, given->expression, expression_size);
    while (!__atomic_compare_exchange_n(&newest, &kept->older, kept, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
        continue;
}

int takt_metric_define(const char *name, const char *expression) {
    return api_call(add, &(struct given){.name = name, .expression = expression});
}

int takt_metric_unary(const char *name, double (*function)(double x, void *data), void *data) {
    return api_call(
        add, &(struct given){.name = name, .call = {OP_UNARY, .unary = function, .data = data}});
}

int takt_metric_binary(const char *name, double (*function)(double x, double y, void *data),
                       void *data) {
    return api_call(
        add, &(struct given){.name = name, .call = {OP_BINARY, .binary = function, .data = data}});
}

struct question {
    const char *region;
    const char *expression;
    double *value;
};

static void answer(struct arena *arena, void *data) {
    const struct question *question = data;
    api_require(arena, question->expression, "expression");
    api_require(arena, question->value, "value");
    struct report *report = report_plan(only_regions, api_profile(arena), VALUE_QUERY);
    struct expression expression = metric_compile(&report->metrics, question->expression);
    report_gather(report);
    report_finish(report);
    struct cursor at = api_find_region(report, &question->region, 1);
    *question->value = metric_evaluate(&expression, &at);
}

int takt_metric_value(const char *region, const char *expression, double *value) {
    return api_call(answer, &(struct question){region, expression, value});
}
