#include "reader/topics/regions/regions.h"

#include "reader/table/view.h"

#include <errno.h>

#define THREAD(field) .at = offsetof(struct thread_row, field)

static column_list thread_columns(struct arena *arena) {
    struct column all[] = {
        {"rank", "rank", UNIT_ID, "The thread's rank", THREAD(rank), IDENTIFIES},
        {"pid", "pid", UNIT_ID, "Its process", THREAD(pid), IDENTIFIES},
        {"tid", "tid", UNIT_ID, "Its id", THREAD(tid), IDENTIFIES},
        NAME_COLUMN("Its name"),
        {"count", "count", UNIT_COUNT, "How many threads used its tree in turn", THREAD(count)},
        {"regions", NULL, UNIT_TABLE, "Its regions", THREAD(regions), .holds = &regions_schema},
    };
    return COLUMNS(arena, all);
}

static const struct schema threads_schema =
    TABLE("per_thread", "thread", "The threads that had regions", thread_columns, struct thread_row,
          .unique = true, .json = "threads");

#define INSTANCE(field) .at = offsetof(struct instance, field)

static const struct column instance_columns[] = {
    {"rank", "rank", UNIT_ID, "The call's rank", INSTANCE(rank)},
    {"peer", "peer", UNIT_ID, "The other rank, or the root", INSTANCE(peer)},
    {"tag", "tag", UNIT_ID, "The message's tag", INSTANCE(tag)},
    {"bytes", "bytes", UNIT_BYTES, "What it sent and received", INSTANCE(bytes)},
};

/* They must not hide a counter of the same name, or crowd the text of a program with no MPI. */
static void add_instance_columns(struct table *table, const struct profile *profile) {
    *(struct instance *)table->records = (struct instance){.rank = ABSENT, ABSENT, ABSENT, ABSENT};
    for (size_t i = 0; i < COUNT_OF(instance_columns); i++) {
        struct column *column = schema_add(table->schema, instance_columns[i]);
        if (texts_find(&profile->counters, column->key) != NONE)
            column->key = column->name =
                arena_format(profile->arena, "mpi_%s", instance_columns[i].key);
        if (profile->ranks == 1)
            column->title = NULL;
    }
}

struct regions *regions_of(const struct report *report) {
    return report_state(report, &regions_topic);
}

struct table *regions_add_thread(struct report *report, const struct loaded *loaded,
                                 const struct image_thread *thread) {
    struct table *threads = regions_of(report)->threads;
    struct thread_row row = {loaded->source->rank, loaded->image->header.identity.pid,
                             thread->tid ? thread->tid : ABSENT,
                             .count = capped_count(thread->lives)};
    uint32_t name = texts_add(report->arena, &report->profile->names, thread->name);
    return table_inner(threads, table_add(threads, 0, name, &row),
                       offsetof(struct thread_row, regions));
}

/* With no regions, whatever is asked of the rows can only be meant for the samples. JSON and the
 * page have those in any case. */
static void fall_back_to_samples(struct query *query) {
    bool of_rows = query->flat || query->columns || query->define || query->sort || query->filter ||
                   query->depth;
    query->flat |= query->threads && !query->samples;
    query->samples |= query->threads || query->one_table || query->format == FORMAT_CSV ||
                      (query->format == FORMAT_TEXT && of_rows);
}

static void arrange(struct schema *schema, const struct query *query) {
    schema->sort = query->flat ? "self_ns" : "total_ns";
    if (query->samples) {
        schema->noun = "function";
        schema->title = "name";
        schema->count = "self_samples";
        schema->sort = query->flat ? "self_ns,samples" : "total_ns";
    }
    if (query->instances) {
        schema->sort = NULL;
        schema->unique = true;
        schema_column(schema, "start_ns")->flags = schema_column(schema, "tid")->flags = 0;
    }
}

static void plan(struct report *report, void *state) {
    struct regions *regions = state;
    const struct profile *profile = report->profile;
    struct query *query = &report->query;
    if (!profile->has_regions && profile->samples && profile->folder && !query->table &&
        !query->instances)
        fall_back_to_samples(query);
    if (query->threads && query->table && !report_chose(report, "per_thread") &&
        !report_chose(report, TABLE_LIST))
        arena_fail(report->arena, EINVAL,
                   "--threads goes only with the table 'per_thread.regions', which has the sampled "
                   "stacks under --samples; the table 'threads' has each thread's states");
    query->threads |= report_chose(report, "per_thread");
    report->main = query->threads ? "per_thread.regions" : "regions";

    struct schema declared = regions_schema;
    declared.record_size = query->instances ? sizeof(struct instance) : declared.record_size;
    regions->shown = regions->timed.table = report_add(report, &declared);
    if (query->instances)
        add_instance_columns(regions->shown, profile);
    regions->shown->present = true;
    struct schema *schema = regions->shown->schema;
    arrange(schema, query);
    if (query->samples || query->instances) {
        regions->timed.table =
            table_new(schema_open(&regions_schema, schema->metrics, schema->names));
        regions->timed.table->ranks = profile->ranks;
    }
    if (profile->ranks > 1 && !query->instances)
        figures_add_across(schema);
    if (profile->ranks > 1 && query->format == FORMAT_HTML && profile->folder)
        regions->timed.heat = heat_plan(profile);

    regions->threads = report_add(report, &threads_schema);
    regions->threads->present = query->threads;
    arrange(schema_column(regions->threads->schema, "regions")->inner, query);
    if (profile->ranks == 1)
        schema_column(regions->threads->schema, "rank")->flags |= NO_CSV;
}

static void end_rank(struct report *report, void *state, uint32_t rank) {
    (void)report;
    accumulator_end_rank(&((struct regions *)state)->timed, rank);
}

static void finish(struct report *report, void *state) {
    struct regions *regions = state;
    accumulator_finish(&regions->timed);
    regions->all = *figures_at(regions->timed.table, 0);
    regions->timed.table->estimates = report->profile->budget.estimates;
    if (!report->profile->budget.share)
        return;
    query_list_estimates(regions->shown->schema);
    query_list_estimates(schema_column(regions->threads->schema, "regions")->inner);
}

/* Bin n begins at 2^(n/4) ns. A key is a double's exponent and the first 7 bits of its mantissa. */
static uint32_t bin_of(uint32_t key) {
    uint32_t exponent = key >> 7;
    uint32_t fraction = key & 127;
    if (exponent < 1023)
        return 0;
    return 4 * (exponent - 1023) + (fraction >= 24) + (fraction >= 53) + (fraction >= 87);
}

static void draw_lengths(const struct table *table, struct json *json) {
    struct view view = view_of(table, false);
    json_open(json, NULL, '[');
    FOR_EACH (line, view.lines) {
        const tally_list *buckets = &figures_at(table, line->row)->lengths.buckets;
        int64_t calls = 0;
        json_open(json, NULL, '[');
        FOR_EACH (item, *buckets) {
            calls = capped_sum(calls, item->value);
            if (item + 1 < buckets->items + buckets->count &&
                bin_of(item[1].key) == bin_of(item->key))
                continue;
            json_whole(json, NULL, bin_of(item->key));
            json_whole(json, NULL, calls);
            calls = 0;
        }
        json_close(json, ']');
    }
    json_close(json, ']');
    view_free(&view);
}

static void draw(struct report *report, void *state, struct json *json) {
    const struct regions *regions = state;
    json_whole(json, "began_ns", report->profile->began_ns);
    json_flag(json, "has_own_regions", report->profile->has_own_regions);
    json_flag(json, "flat", report->query.flat);
    json_flag(json, "of_samples", report->query.samples);
    json_open(json, "distributions", '[');
    draw_lengths(regions->shown, json);
    FOR_RECORDS (const struct thread_row, thread, regions->threads)
        draw_lengths(thread->regions, json);
    json_close(json, ']');
}

const struct topic regions_topic =
    TOPIC(sizeof(struct regions), plan, regions_add_process, end_rank, finish, regions_find,
          regions_describe, .draw = draw);

const struct topic *const only_regions[] = {&regions_topic, NULL};
