/* Reads the runs of a comparison. */
#include "reader/compare/comparison.h"

#include "reader/table/weights.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    /* With fewer, the lengths of the calls say more about the work than about the machine. */
    MANY_CALLS = 10,
};

/* The record of a path is one more than the index of its change, or 0. */
static const struct schema paths_schema = {.noun = "", .record_size = sizeof(size_t)};

struct comparison *comparison_new(struct arena *arena, struct sides sides, const char *table) {
    struct comparison *comparison = arena_alloc(arena, 1, sizeof *comparison);
    *comparison = (struct comparison){
        arena,
        sides,
        .table = table,
        .metrics.arena = arena,
        .busy_ns = arena_alloc(arena, sides.before + sides.after, sizeof(double)),
        .sizes = arena_alloc(arena, sides.before + sides.after, sizeof(struct job_size))};
    comparison->paths =
        table_new(schema_open(&paths_schema, &comparison->metrics, &comparison->names));
    return comparison;
}

static uint32_t path_under(struct comparison *comparison, uint32_t parent, const char *name) {
    return table_row(comparison->paths, parent,
                     texts_add(comparison->arena, &comparison->names, name));
}

/* Rows with the same label add up. */
static void note(struct comparison *comparison, const struct section *section, uint32_t row,
                 const double values[MEASURES]) {
    size_t runs = comparison->sides.before + comparison->sides.after;
    size_t *index = table_record(comparison->paths, row);
    if (!*index) {
        struct change made = {section, section->kind, .row = row};
        double *room = arena_alloc(comparison->arena, MEASURES * runs, sizeof *room);
        for (size_t measure = 0; measure < MEASURES; measure++)
            made.values[measure] = room + measure * runs;
        *ARRAY_PUSH(comparison->arena, comparison->changes) = made;
        *index = comparison->changes.count;
    }
    struct change *change = &comparison->changes.items[*index - 1];
    change->seen[comparison->runs >= comparison->sides.before] = true;
    for (size_t measure = 0; measure < MEASURES; measure++)
        change->values[measure][comparison->runs] += isnan(values[measure]) ? 0 : values[measure];
}

/* Only shares of the total come from the histogram, as it is coarse, and lacks untimed calls. */
static void measure_calls(const struct histogram *lengths, double values[MEASURES]) {
    int64_t median = histogram_percentile(lengths, 50);
    double all = 0;
    double capped = 0;
    FOR_EACH (item, lengths->buckets) {
        double ns = (double)histogram_length(lengths, item->key);
        double calls = (double)item->value;
        all += calls * ns;
        capped += calls * MIN(ns, 2 * (double)median);
    }
    values[MEASURE_OUTLIER] = (double)lengths->max_ns - (double)median;
    if (all > 0)
        values[MEASURE_CAPPED] = values[MEASURE_TOTAL] * capped / all;
}

static void note_counters(struct comparison *comparison, const struct section *section,
                          uint32_t path, const struct table *table, uint32_t row) {
    FOR_EACH (item,
              *table_cell(table, row, schema_column_of(table->schema, UNIT_COUNTERS)).counters)
        note(comparison, section,
             path_under(comparison, path, table->schema->metrics->counters->items[item->key]),
             (double[MEASURES]){(double)item->value});
}

/* Returns the weight of the whole. */
static double note_section(struct comparison *comparison, const struct section *section,
                           struct table_set set, uint32_t root) {
    const struct schema *schema = set_schema(set);
    const struct column *errors[] = {schema_column(schema, "total_error_ns"),
                                     schema_column(schema, "self_error_ns")};
    const struct column *lengths = schema_column_of(schema, UNIT_HISTOGRAM);
    const struct column *threads = schema_column(schema, "threads");
    const struct table *tree = set_weigh(set);
    uint32_t *paths = arena_alloc(comparison->arena, tree->rows.count, sizeof *paths);
    paths[0] = root;
    if (section->of_counters)
        note_counters(comparison, section, root, set.parts.items->table, 0);
    for (uint32_t row = 1; row < tree->rows.count; row++) {
        const struct weighed *own = table_record(tree, row);
        paths[row] =
            path_under(comparison, paths[tree->rows.items[row].parent], table_label(tree, row));
        if (section->of_counters)
            note_counters(comparison, section, paths[row], own->table, own->row);
        if (section->of_counters || !own->table)
            continue;
        double values[MEASURES] = {cell_number(own->total), cell_number(own->self),
                                   cell_number(own->count)};
        for (size_t i = 0; i < COUNT_OF(errors); i++)
            values[MEASURE_ERROR + i] = cell_number(table_cell(own->table, own->row, errors[i]));
        if (threads && threads->unit == UNIT_COUNT)
            values[MEASURE_THREADS] = cell_number(table_cell(own->table, own->row, threads));
        const char *record = table_record(own->table, own->row);
        const struct histogram *calls =
            section->kind == CHANGE_TIMED ? (const void *)(record + lengths->at) : NULL;
        if (calls && calls->count >= MANY_CALLS)
            measure_calls(calls, values);
        note(comparison, section, paths[row], values);
    }
    double whole = cell_number(((const struct weighed *)tree->records)->total);
    arena_free(paths);
    arena_free(tree->records);
    return whole;
}

static void add_section(struct comparison *comparison, struct table_set set, bool of_counters) {
    const struct schema *schema = set_schema(set);
    const struct column *total = of_counters ? NULL : schema_column(schema, schema->total);
    bool chosen = comparison->table && strcasecmp(comparison->table, set.name) == 0;
    struct section section = {set.name,
                              schema,
                              CHANGE_AMOUNT,
                              total ? total->unit : UNIT_COUNT,
                              of_counters,
                              schema_column_of(schema, UNIT_PATH) && !schema->single,
                              .shown = comparison->table ? chosen && !of_counters : true};
    section.has_paths |= set.schemas.count > 1;
    if (section.unit == UNIT_TIME)
        section.kind = schema->compared == COMPARED_SAMPLED ? CHANGE_SAMPLED
                       : schema->compared == COMPARED_TIMED && set.schemas.count == 1
                           ? CHANGE_TIMED
                           : CHANGE_TOTAL;
    section.judged = section.shown && section.kind != CHANGE_AMOUNT &&
                     (chosen || schema->compared > COMPARED_UNJUDGED);
    *ARRAY_PUSH(comparison->arena, comparison->sections) =
        memcpy(arena_alloc(comparison->arena, 1, sizeof section), &section, sizeof section);
}

/* The usual ones are read in any case, since they show how busy the machine was. */
static void find_sections(struct comparison *comparison, const struct report *report) {
    static const enum compared order[] = {COMPARED_TOTAL, COMPARED_TIMED, COMPARED_SAMPLED,
                                          COMPARED_UNJUDGED};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        FOR_EACH (table, report->tables)
            if ((*table)->schema->compared == order[i])
                add_section(comparison, set_of_table(*table), false);
    FOR_EACH (table, report->tables)
        if ((*table)->schema->compared == COMPARED_TIMED)
            add_section(comparison, set_of_table(*table), true);
    struct table_set chosen = report_set(report, report->main);
    if (chosen.schemas.count > 1 || !set_schema(chosen)->compared)
        add_section(comparison, chosen, false);
}

static const char *host_of(struct profile *profile) {
    struct loaded *loaded =
        profile->sources.count ? profile_load(profile, profile->sources.items) : NULL;
    const char *host = loaded ? arena_quote(profile->arena, loaded->image->header.host) : NULL;
    if (loaded)
        profile_unload(loaded);
    return host;
}

#define WARN(comparison, ...)                                                                      \
    texts_add((comparison)->arena, &(comparison)->warnings,                                        \
              arena_format((comparison)->arena, __VA_ARGS__))

static void check_alike(struct comparison *comparison, struct profile *first,
                        struct profile *other) {
    if (first->ranks != other->ranks)
        WARN(comparison, "the runs differ in ranks: %u and %u", first->ranks, other->ranks);
    else if (first->threads != other->threads)
        WARN(comparison, "the runs differ in threads: %" PRIu64 " and %" PRIu64, first->threads,
             other->threads);
    const char *hosts[] = {host_of(first), host_of(other)};
    if (hosts[0] && hosts[1] && strcmp(hosts[0], hosts[1]) != 0)
        WARN(comparison, "the runs are from different machines, %s and %s: consider --relative",
             hosts[0], hosts[1]);
    if (first->budget.share != other->budget.share)
        WARN(comparison, "the runs differ in --budget, which changes how much of takt's own cost "
                         "is in their times");
    if (!other->complete)
        WARN(comparison, "'%s' is a partial profile, so its times are short",
             arena_quote(comparison->arena, other->folder));
}

void comparison_add(struct comparison *comparison, const struct topic *const *topics,
                    struct profile *profile) {
    const struct report *report =
        report_build(topics, profile, (struct query){FORMAT_JSON, .table = comparison->table});
    if (!comparison->first) {
        comparison->first = profile;
        find_sections(comparison, report);
    }
    check_alike(comparison, comparison->first, profile);
    double whole_ns[CHANGE_AMOUNT + 1] = {0};
    for (uint32_t i = 0; i < comparison->sections.count; i++) {
        const struct section *section = comparison->sections.items[i];
        uint32_t root = path_under(comparison, 0, arena_format(comparison->arena, "%u", i));
        double whole = note_section(comparison, section, report_set(report, section->name), root);
        whole_ns[section->kind] = MAX(whole_ns[section->kind], whole);
    }
    comparison->judges_functions |= whole_ns[CHANGE_TIMED] < whole_ns[CHANGE_SAMPLED] / 2;
    comparison->sizes[comparison->runs] =
        (struct job_size){profile->ranks, report->threads_per_rank};
    comparison->busy_ns[comparison->runs++] =
        MAX(MAX(whole_ns[CHANGE_TIMED], whole_ns[CHANGE_SAMPLED]), (double)profile->wall_ns);
}
