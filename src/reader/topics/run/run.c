/* The run as a whole: its size, its mistakes, takt's own cost, and where its threads stopped. */
#include "reader/profile/estimates.h"
#include "reader/profile/summary.h"
#include "reader/report/findings.h"
#include "reader/topics/run/text.h"

#include <math.h>

/* The record of the run's table is the profile itself. */
#define RUN(field) .at = offsetof(struct profile, field)

static const struct profile *profile_at(const struct cursor *at) {
    return at->record;
}

/* A narrow number, for which 0 stands for none. */
static GETTER(get_size) {
    uint32_t size = *(const uint32_t *)((const char *)at->record + column->at);
    return cell_whole(size ? size : ABSENT);
}

static GETTER(get_clock) {
    return cell_text(profile_at(at)->clock == CLOCK_KIND_COUNTER ? "counter" : "monotonic");
}

enum budget_figure {
    BUDGET_SHARE,
    BUDGET_TIMED,
    BUDGET_COUNTING,
    BUDGET_EXCEEDED
};

static GETTER(get_budget) {
    const struct budget_account *budget = &profile_at(at)->budget;
    const struct cell cells[] = {
        cell_real((double)budget->share / 1e4),
        cell_whole(capped_count(profile_at(at)->calls - budget->untimed_calls)),
        cell_real(budget_counting_share(budget)), cell_whole(budget_exceeded(budget))};
    return budget->share ? cells[column->at] : (struct cell){0};
}

#define BUDGET(figure) .at = (figure), .group = "budget", .get = get_budget

static column_list run_columns(struct arena *arena) {
    struct column all[] = {
        {"ranks", NULL, UNIT_COUNT, "The ranks that have data", RUN(ranks), .get = get_size},
        {"job_ranks", NULL, UNIT_COUNT, "Those that were launched", RUN(job_ranks),
         .get = get_size},
        {"processes", NULL, UNIT_COUNT, "Those with no file too", MERGE_SUM, RUN(processes)},
        {"clock", NULL, UNIT_TEXT, "The clock that timed the regions", .get = get_clock},
        {"wall_ns", NULL, UNIT_TIME, "The elapsed time", MERGE_MAX, RUN(wall_ns)},
        {"overhead_ns", NULL, UNIT_TIME, "What timing the calls cost", MERGE_SUM, RUN(cost_ns),
         REAL},
        {"share", NULL, UNIT_PERCENT, "The overhead budget", BUDGET(BUDGET_SHARE),
         .flags = HEADS_GROUP},
        {"calls", NULL, UNIT_COUNT, "The calls of regions", MERGE_SUM, RUN(calls),
         .group = "budget"},
        {"timed_calls", NULL, UNIT_COUNT, "Those that were timed", BUDGET(BUDGET_TIMED)},
        {"counting_ns", NULL, UNIT_TIME, "What counting alone cost", MERGE_SUM,
         RUN(budget.counting_ns), REAL, "budget"},
        {"counting_share", NULL, UNIT_PERCENT, "That, of its threads' time",
         BUDGET(BUDGET_COUNTING)},
        {"exceeded", NULL, UNIT_FLAG, "Whether that is over budget", BUDGET(BUDGET_EXCEEDED)},
        {.merge = MERGE_MIN, RUN(complete)},
        {.merge = MERGE_SUM, RUN(threads)},
        {.merge = MERGE_SUM, RUN(samples)},
        {.merge = MERGE_SUM, RUN(interruptions)},
        {.merge = MERGE_SUM, RUN(readings_ns), REAL},
        {.merge = MERGE_SUM, RUN(cpu.user_ns)},
        {.merge = MERGE_SUM, RUN(cpu.system_ns)},
        {.merge = MERGE_SUM, RUN(cpu.lived_ns)},
        {.merge = MERGE_MAX, RUN(budget.share)},
        {.merge = MERGE_SUM, RUN(budget.estimates)},
        {.merge = MERGE_SUM, RUN(budget.untimed_calls)},
        {.merge = MERGE_SUM, RUN(budget.threads_ns), REAL},
    };
    return COLUMNS(arena, all);
}

static const char *run_label(const struct cursor *at) {
    (void)at;
    return "wall time";
}

static const struct schema run_schema =
    TABLE("run", "wall", "The run as a whole, with its mistakes and losses", run_columns,
          struct profile, .total = "wall_ns", .compared = COMPARED_TOTAL, .single = true,
          .json_top = "", .title = "run", .label = run_label);

struct stop {
    int64_t rank;
    int64_t pid;
    int64_t tid;
    text_list path;
};

#define STOP(field) .at = offsetof(struct stop, field)

static column_list stop_columns(struct arena *arena) {
    struct column all[] = {
        {"rank", "rank", UNIT_ID, "The thread's rank", STOP(rank), IDENTIFIES},
        {"pid", "pid", UNIT_ID, "Its process", STOP(pid), IDENTIFIES},
        {"tid", "tid", UNIT_ID, "Its id", STOP(tid), IDENTIFIES},
        {"thread", NULL, UNIT_TEXT, "Its name", .flags = IDENTIFIES, .get = get_name},
        {"path", "was in", UNIT_PATH, "The regions that were open", STOP(path)},
    };
    return COLUMNS(arena, all);
}

static const struct schema stop_schema =
    TABLE("open_at", "thread", "The threads that were inside a region when the data ended",
          stop_columns, struct stop, .unique = true, .json = "open_at", .tab = "Summary");

struct range {
    int64_t first;
    int64_t last;
};

static column_list range_columns(struct arena *arena) {
    struct column all[] = {
        {"first", "first", UNIT_ID, "The first rank of the range", .at = 0, IDENTIFIES},
        {"last", "last", UNIT_ID, "Its last", .at = offsetof(struct range, last), IDENTIFIES},
    };
    return COLUMNS(arena, all);
}

static void add_ranges(struct report *report, const char *name, const char *help,
                       const rank_ranges *ranges) {
    struct table *table =
        report_add(report, &(struct schema)TABLE(name, "range", help, range_columns, struct range,
                                                 .unique = true, .json = name));
    table->present = true;
    FOR_EACH (range, *ranges)
        table_add(table, 0, NONE, &(struct range){range->first, range->last});
}

static void plan(struct report *report, void *state) {
    (void)state;
    struct profile *profile = report->profile;
    struct table *run = report_add(report, &run_schema);
    run->records = (char *)profile;
    report->findings = report_add(report, &findings_schema);
    run->present = report->findings->present = true;
    for (enum incident i = 0; i < INCIDENT_KINDS; i++)
        schema_add(run->schema,
                   (struct column){incident_key(i), NULL, UNIT_COUNT, "How often that happened",
                                   MERGE_SUM, RUN(incidents) + i * sizeof *profile->incidents,
                                   .group = "errors"});
    add_ranges(report, "missing_ranks", "The ranks that left no data", &profile->missing_ranks);
    add_ranges(report, "killed_ranks", "The ranks that were killed", &profile->killed_ranks);

    struct table *stops = report_add(report, &stop_schema);
    stops->present = true;
    /* In a collective report, every rank is wherever it asked for it. */
    if ((report->query.collective && profile->ranks > 1) || report->query.is_stretch)
        profile->positions.count = 0;
    FOR_EACH (at, profile->positions)
        table_add(stops, 0, texts_add(report->arena, &profile->names, at->thread),
                  &(struct stop){at->rank, at->pid, at->tid, at->path});
}

const struct topic run_topic = TOPIC(0, plan, .describe = run_describe);
