/* Reports and metrics over a group, in two rounds. The first gives every rank the same list of
 * counters, so that all compile the metrics alike. The second merges their tables. */
#include "api/call.h"
#include "api/exchange.h"
#include "api/report.h"
#include "reader/report/collective.h"
#include "reader/topics/list.h"
#include "recorder/adapter_api/gpu.h"

#include <takt/region.h>

struct group_call {
    struct exchange exchange;
    bool timed; /* REPORT_REGION was begun. */
    struct collective collective;

    struct request request; /* For a report. */

    const char *region; /* For a metric. */
    const char *text;
    struct expression expression;
    double *value;
};

static void absorb_counters(void *data, struct buffer *buffer) {
    buffer_take_texts(buffer, data);
}

static void put_counters(void *data, struct buffer *buffer) {
    buffer_put_texts(buffer, data);
}

/* Takes the figures before any waiting, which later reports then show in a row of its own. */
static struct report *plan(struct arena *arena, struct group_call *call,
                           const struct topic *const *topics, struct query query) {
    static const struct round round = {absorb_counters, put_counters, put_counters};
    const takt_group *group = &call->exchange.group;
    struct profile *profile = api_profile(arena);
    call->timed = group->ranks > 1;
    if (call->timed)
        takt_begin(REPORT_REGION);
    api_add_counters(arena, &profile->counters);
    struct buffer all = exchange_round(&call->exchange, arena, &round, &profile->counters);
    profile->counters = (struct texts){0};
    absorb_counters(&profile->counters, &all);
    call->collective =
        collective_plan(topics, profile, query, (uint32_t)group->rank, (uint32_t)group->ranks);
    return call->collective.report;
}

static void absorb_tables(void *data, struct buffer *buffer) {
    collective_take(&((struct group_call *)data)->collective, buffer);
}

static void put_tables(void *data, struct buffer *buffer) {
    collective_put(&((struct group_call *)data)->collective, buffer);
}

static struct buffer merge(struct group_call *call,
                           void (*conclude)(void *data, struct buffer *buffer)) {
    collective_gather(&call->collective);
    return exchange_round(&call->exchange, call->collective.report->arena,
                          &(struct round){absorb_tables, put_tables, conclude}, call);
}

static int run_call(const takt_group *group, struct group_call *call,
                    void (*work)(struct arena *arena, void *data)) {
    int result = exchange_open(&call->exchange, group, 2);
    if (!result)
        result = exchange_close(&call->exchange, api_call(work, call));
    if (call->timed)
        takt_end(REPORT_REGION);
    return result;
}

static void conclude_report(void *data, struct buffer *buffer) {
    struct group_call *call = data;
    (void)buffer;
    collective_finish(&call->collective);
    request_deliver(&call->request, call->collective.report);
}

static void report(struct arena *arena, void *data) {
    struct group_call *call = data;
    struct query query = request_query(arena, &call->request);
    if (query.threads)
        arena_fail(arena, EINVAL, "a report over a group cannot be per_thread");
    /* Launchers give a rank a terminal even when they write its output to a file. */
    if (call->exchange.group.ranks > 1)
        query.colour = COLOUR_NEVER;
    gpu_catch_up();
    plan(arena, call, all_topics, query);
    merge(call, conclude_report);
}

int takt_group_print(const takt_group *group, FILE *stream, const takt_report_options *options) {
    return run_call(group, &(struct group_call){.request = {options, TO_STREAM, .stream = stream}},
                    report);
}

int takt_group_write(const takt_group *group, const char *path,
                     const takt_report_options *options) {
    return run_call(group, &(struct group_call){.request = {options, TO_PATH, .path = path}},
                    report);
}

static void refuse_string(struct arena *arena, void *data) {
    (void)data;
    api_require(arena, NULL, "string");
}

int takt_group_string(const takt_group *group, char **string, const takt_report_options *options) {
    struct group_call call = {.request = {options, .target = TO_STRING}};
    int result = run_call(group, &call, string ? report : refuse_string);
    if (string)
        *string = request_string(&call.request, result);
    return result;
}

static void conclude_value(void *data, struct buffer *buffer) {
    struct group_call *call = data;
    collective_finish(&call->collective);
    struct cursor at = api_find_region(call->collective.report, &call->region, 1);
    double value = metric_evaluate(&call->expression, &at);
    buffer_put(buffer, &value, sizeof value);
}

static void evaluate(struct arena *arena, void *data) {
    struct group_call *call = data;
    api_require(arena, call->text, "expression");
    api_require(arena, call->value, "value");
    call->expression =
        metric_compile(&plan(arena, call, only_regions, VALUE_QUERY)->metrics, call->text);
    struct buffer answer = merge(call, conclude_value);
    buffer_take(&answer, call->value, sizeof *call->value);
}

int takt_group_metric_value(const takt_group *group, const char *region, const char *expression,
                            double *value) {
    return run_call(group,
                    &(struct group_call){.region = region, .text = expression, .value = value},
                    evaluate);
}

int takt_group_refuse_(const char *reason) {
    return api_fail(EINVAL, reason ? reason : "there is no group");
}
