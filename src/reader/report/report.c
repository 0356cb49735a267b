#include "reader/report/report.h"

#include "base/text.h"
#include "reader/table/view.h"

#include <errno.h>
#include <string.h>

#define FOR_TOPICS(report, step, ...)                                                              \
    for (size_t topic = 0; (report)->topics[topic]; topic++)                                       \
        if ((report)->topics[topic]->step)                                                         \
    (report)->topics[topic]->step(report, (report)->states.items[topic], ##__VA_ARGS__)

struct table *report_add(struct report *report, const struct schema *declared) {
    struct schema *schema = schema_open(declared, &report->metrics, &report->profile->names);
    struct table *table = table_new(schema);
    table->ranks = report->profile->ranks;
    if (schema->by_region)
        schema->choice = (struct choice){.filter = report->query.filter,
                                         .depth = report->query.depth,
                                         .fold = report->query.fold};
    return *ARRAY_PUSH(report->arena, report->tables) = table;
}

void *report_state(const struct report *report, const struct topic *topic) {
    for (size_t i = 0; report->topics[i]; i++)
        if (report->topics[i] == topic)
            return report->states.items[i];
    return NULL;
}

static bool is_within(const char *inner, const char *name) {
    size_t length = strlen(name);
    return strncasecmp(inner, name, length) == 0 && (!inner[length] || inner[length] == '.');
}

bool report_chose(const struct report *report, const char *name) {
    return report->query.table && is_within(report->query.table, name);
}

/* With `wanted`, only the sets on the way to that name. */
static void add_sets(set_list *sets, struct table_set set, const char *wanted) {
    const struct schema *schema = set_schema(set);
    *ARRAY_PUSH(schema->arena, *sets) = set;
    FOR_EACH (column, schema->columns)
        if ((*column)->inner &&
            (!wanted || (wanted[strlen(set.name)] &&
                         is_within(wanted + strlen(set.name) + 1, (*column)->key))))
            add_sets(sets, set_within(set, *column), wanted);
}

static set_list find_sets(const struct report *report, const char *wanted) {
    set_list sets = {0};
    FOR_EACH (table, report->tables)
        if ((*table)->schema->name && (!wanted || is_within(wanted, (*table)->schema->name)))
            add_sets(&sets, set_of_table(*table), wanted);
    return sets;
}

set_list report_sets(const struct report *report) {
    return find_sets(report, NULL);
}

struct table_set report_set(const struct report *report, const char *name) {
    set_list sets = find_sets(report, name);
    if (sets.count && strcasecmp(sets.items[sets.count - 1].name, name) == 0)
        return sets.items[sets.count - 1];
    struct nearest nearest = {.word = name};
    sets = report_sets(report);
    FOR_EACH (set, sets)
        nearest_offer(&nearest, set->name);
    arena_fail(report->arena, EINVAL,
               "there is no table '%s'%s; 'takt report --table list' names them",
               arena_quote(report->arena, name),
               nearest_is_close(&nearest)
                   ? arena_format(report->arena, " (did you mean '%s'?)", nearest.best)
                   : "");
}

struct report *report_plan(const struct topic *const *topics, struct profile *profile,
                           struct query query) {
    struct arena *arena = profile->arena;
    struct report *report = arena_alloc(arena, 1, sizeof *report);
    query.format = format_for(query.format, NULL);
    if (!query.is_stretch)
        query.stretch = (struct stretch){0, INT64_MAX};
    *report = (struct report){
        arena,     profile, query, {arena, .counters = &profile->counters}, .topics = topics,
        .main = ""};
    for (; *topics; topics++)
        *ARRAY_PUSH(arena, report->states) = arena_alloc(arena, 1, (*topics)->size);
    FOR_TOPICS(report, plan);

    bool chosen = query.table && !report_chose(report, TABLE_LIST);
    if (chosen)
        report->main = query.table;
    /* A main table that is cut up, as by thread, goes with the table of the whole. */
    const char *dot = chosen ? NULL : strrchr(report->main, '.');
    struct schema *schemas[] = {set_schema(report_set(report, report->main)),
                                dot ? set_schema(report_set(report, dot + 1)) : NULL};
    query_apply(&report->query, schemas, dot ? 2 : 1);
    if (dot)
        schemas[1]->shown = 0;
    return report;
}

void report_gather(struct report *report) {
    struct profile *profile = report->profile;
    uint32_t rank = report->rank;
    FOR_EACH (source, profile->sources) {
        if (source > profile->sources.items && source->rank != rank)
            FOR_TOPICS(report, end_rank, rank);
        rank = source->rank;
        struct loaded *loaded = profile_load(profile, source);
        if (!loaded)
            continue;
        for (size_t i = 0; report->topics[i]; i++)
            if (report->topics[i]->add_process &&
                (report->topics[i]->knows_stretches || !report->query.is_stretch))
                report->topics[i]->add_process(report, report->states.items[i], loaded);
        profile_unload(loaded);
    }
    FOR_TOPICS(report, end_rank, rank);
}

void report_finish(struct report *report) {
    if (report->query.is_stretch)
        report->profile->wall_ns = report->query.stretch.to_ns - report->query.stretch.from_ns;
    FOR_TOPICS(report, finish);
    FOR_TOPICS(report, find);
    FOR_EACH (table, report->tables)
        table_trim(*table);
    if (report->query.format == FORMAT_TEXT || report->query.format == FORMAT_HTML) {
        FOR_TOPICS(report, describe);
    }
}

struct report *report_build(const struct topic *const *topics, struct profile *profile,
                            struct query query) {
    struct report *report = report_plan(topics, profile, query);
    report_gather(report);
    report_finish(report);
    return report;
}
