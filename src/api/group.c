/* Reports and metrics over a group, in two rounds. The first gives every rank the same list of
 * counters, so that all compile the metrics alike. The second merges their tables. */
#include "adapter/gpu.h"
#include "api/call.h"
#include "api/exchange.h"
#include "api/report.h"
#include "profile/partial.h"
#include "render/columns.h"

#include <takt/region.h>

struct meeting {
    struct exchange exchange;
    bool timed; /* REPORT_REGION was begun. */
    struct profile *profile;
    struct partial partial;

    struct request request; /* For a report. */
    struct report *report;

    const char *region; /* For a metric. */
    const char *text;
    struct expression expression;
    double *value;
};

static void absorb_counters(void *data, struct parcel *parcel) {
    job_free(parcel_take_texts(parcel, data).items);
}

static void pack_counters(void *data, struct parcel *parcel) {
    parcel_put_texts(parcel, data);
}

/* Takes the figures before any waiting, which later reports then show in a row of its own. */
static struct metrics *convene(struct job *job, struct meeting *meeting) {
    static const struct round round = {absorb_counters, pack_counters, pack_counters};
    meeting->profile = api_profile(job);
    meeting->timed = meeting->exchange.group.ranks > 1;
    if (meeting->timed)
        takt_begin(REPORT_REGION);
    struct texts *counters = &meeting->profile->counters;
    api_add_counters(job, counters);
    struct parcel all = exchange_round(&meeting->exchange, job, &round, counters);
    *counters = (struct texts){0};
    absorb_counters(counters, &all);
    return api_metrics(job, counters);
}

static void absorb_tables(void *data, struct parcel *parcel) {
    partial_absorb(&((struct meeting *)data)->partial, parcel);
}

static void pack_tables(void *data, struct parcel *parcel) {
    partial_pack(&((struct meeting *)data)->partial, parcel);
}

static struct parcel merge(struct meeting *meeting, struct metrics *metrics,
                           struct table_request request,
                           void (*conclude)(void *data, struct parcel *parcel)) {
    const takt_group *group = &meeting->exchange.group;
    meeting->partial = partial_of_self(meeting->profile, metrics, request, (uint32_t)group->rank,
                                       (uint32_t)group->ranks);
    return exchange_round(&meeting->exchange, metrics->job,
                          &(struct round){absorb_tables, pack_tables, conclude}, meeting);
}

static int hold(const takt_group *group, struct meeting *meeting,
                void (*work)(struct job *job, void *data)) {
    int result = exchange_open(&meeting->exchange, group, 2);
    if (!result)
        result = exchange_close(&meeting->exchange, api_call(work, meeting));
    if (meeting->timed)
        takt_end(REPORT_REGION);
    return result;
}

static void conclude_report(void *data, struct parcel *parcel) {
    struct meeting *meeting = data;
    partial_finish(&meeting->partial);
    table_list tables = {0};
    *ARRAY_PUSH(parcel->job, tables) = meeting->partial.table;
    report_adopt(meeting->report, meeting->profile, tables);
    request_deliver(&meeting->request, meeting->report);
}

static void report(struct job *job, void *data) {
    struct meeting *meeting = data;
    struct query query = request_query(job, &meeting->request);
    if (query.threads)
        job_fail(job, EINVAL, "a report over a group cannot be per_thread");
    /* Launchers give a rank a terminal even when they write its output to a file. */
    if (meeting->exchange.group.ranks > 1)
        query.colour = COLOUR_NEVER;
    gpu_catch_up();
    struct metrics *metrics = convene(job, meeting);
    meeting->report = report_plan(metrics, &query);
    if (meeting->exchange.group.ranks > 1)
        columns_plan_ranks(meeting->report);
    merge(meeting, metrics, (struct table_request){query.flat, .focus = query.focus},
          conclude_report);
}

int takt_group_print(const takt_group *group, FILE *stream, const takt_report_options *options) {
    return hold(group, &(struct meeting){.request = {options, TO_STREAM, .stream = stream}},
                report);
}

int takt_group_write(const takt_group *group, const char *path,
                     const takt_report_options *options) {
    return hold(group, &(struct meeting){.request = {options, TO_PATH, .path = path}}, report);
}

static void refuse_string(struct job *job, void *data) {
    (void)data;
    api_require(job, NULL, "string");
}

int takt_group_string(const takt_group *group, char **string, const takt_report_options *options) {
    struct meeting meeting = {.request = {options, .target = TO_STRING}};
    int result = hold(group, &meeting, string ? report : refuse_string);
    if (string)
        *string = request_string(&meeting.request, result);
    return result;
}

static void conclude_value(void *data, struct parcel *parcel) {
    struct meeting *meeting = data;
    const struct partial *partial = &meeting->partial;
    partial_finish(&meeting->partial);
    double value = table_value(partial->table,
                               api_find_row(meeting->profile, partial->table, &meeting->region, 1),
                               partial->metrics, &meeting->expression);
    parcel_put(parcel, &value, sizeof value);
}

static void evaluate(struct job *job, void *data) {
    struct meeting *meeting = data;
    api_require(job, meeting->text, "expression");
    api_require(job, meeting->value, "value");
    struct metrics *metrics = convene(job, meeting);
    meeting->expression = metric_compile(metrics, meeting->text);
    struct parcel answer =
        merge(meeting, metrics, (struct table_request){.flat = true}, conclude_value);
    parcel_take(&answer, meeting->value, sizeof *meeting->value);
}

int takt_group_metric_value(const takt_group *group, const char *region, const char *expression,
                            double *value) {
    return hold(group, &(struct meeting){.region = region, .text = expression, .value = value},
                evaluate);
}

int takt_group_refuse_(const char *reason) {
    return api_fail(EINVAL, reason ? reason : "there is no group");
}
