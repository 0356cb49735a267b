/* pprof's profile: a sample for each path, and a function and a location for each name. */
#include "reader/export/export.h"

#include "reader/export/names.h"
#include "reader/export/protobuf.h"

/* Field numbers, named after their messages in pprof's profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING_TABLE = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,

    VALUE_TYPE = 1,
    VALUE_UNIT = 2,

    SAMPLE_LOCATION_ID = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_STR = 2,

    MAPPING_ID = 1,
    MAPPING_HAS_FUNCTIONS = 7,

    LOCATION_ID = 1,
    LOCATION_MAPPING_ID = 2,
    LOCATION_LINE = 4,

    LINE_FUNCTION_ID = 1,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
};

enum {
    ONLY_MAPPING = 1,
    TOP_ID = 1, /* Of the function and the location that stand for the top row. */
};

struct pprof {
    struct arena *arena;
    struct sink *sink;
    const struct profile *profile;
    const struct schema *schema;
    bool sampled;
    const struct column *counters; /* NULL if the rows have none. */
    tally_list used;               /* The counters that any row has. */
    tally_list outside;            /* Their values outside all rows. */
    struct texts strings;
    struct message top, outer, inner; /* Each is nested in the one before. */
};

static uint64_t string_index(struct pprof *pprof, const char *text) {
    char *safe = name_safe(pprof->arena, text);
    uint32_t index = texts_add(pprof->arena, &pprof->strings, safe);
    arena_free(safe);
    return index;
}

static uint64_t name_index(struct pprof *pprof, const char *name) {
    return *name ? string_index(pprof, name) : texts_add(pprof->arena, &pprof->strings, EMPTY_NAME);
}

/* Writes `outer` as a field of the profile. */
static void put(struct pprof *pprof, uint32_t field) {
    message_nest(&pprof->top, field, &pprof->outer);
    message_write(&pprof->top, pprof->sink);
}

static void put_sample_type(struct pprof *pprof, const char *type, const char *unit) {
    message_number(&pprof->outer, VALUE_TYPE, name_index(pprof, type));
    message_number(&pprof->outer, VALUE_UNIT, string_index(pprof, unit));
    put(pprof, PROFILE_SAMPLE_TYPE);
}

/* Types are chosen by name, so a counter must not take that of another. */
static const char *counter_type(struct pprof *pprof, const char *name) {
    if (strcmp(name, "calls") != 0 && strcmp(name, "time") != 0)
        return name;
    do
        name = arena_format(pprof->arena, "counter_%s", name);
    while (texts_find(&pprof->profile->counters, name) != NONE);
    return name;
}

/* The weight is last, where the readers that ignore default_sample_type look. */
static void put_sample_types(struct pprof *pprof) {
    const struct schema *schema = pprof->schema;
    const struct column *total = schema_column(schema, schema->total);
    enum unit unit = total ? total->unit : UNIT_COUNT;
    const char *weight = unit != UNIT_TIME ? (total ? total->name : "rows")
                         : pprof->sampled  ? "cpu"
                                           : "time";
    if (schema->count)
        put_sample_type(pprof, pprof->sampled ? "samples" : schema->count, "count");
    if (schema->cpu) {
        put_sample_type(pprof, "samples", "count");
        put_sample_type(pprof, "cpu", "nanoseconds");
    }
    FOR_EACH (counter, pprof->used) {
        const char *name = pprof->profile->counters.items[counter->key];
        put_sample_type(pprof, counter_type(pprof, name),
                        name_counts_bytes(name) ? "bytes" : "count");
    }
    put_sample_type(pprof, weight,
                    unit == UNIT_TIME    ? "nanoseconds"
                    : unit == UNIT_BYTES ? "bytes"
                                         : "count");
    message_number(&pprof->top, PROFILE_DEFAULT_SAMPLE_TYPE, string_index(pprof, weight));
}

static tally_list *counters_of(const struct pprof *pprof, const struct table *table, size_t row) {
    return (tally_list *)((char *)table_record(table, row) + pprof->counters->at);
}

/* A row comes after its parent, so its own values are still inclusive when they are taken off. The
 * top row has every counter that was used. */
static void make_counters_exclusive(struct pprof *pprof, const struct table *table) {
    for (size_t row = 1; row < table->rows.count; row++)
        FOR_EACH (item, *counters_of(pprof, table, row))
            tally_add(pprof->arena, counters_of(pprof, table, table->rows.items[row].parent),
                      item->key, capped_difference(0, item->value));
    FOR_EACH (item, *counters_of(pprof, table, 0)) {
        tally_add(pprof->arena, &pprof->used, item->key, 0);
        if (item->value)
            tally_add(pprof->arena, &pprof->outside, item->key, item->value);
    }
}

static uint64_t id_of(uint32_t name) {
    return name == NONE ? TOP_ID : (uint64_t)name + TOP_ID + 1;
}

static void put_sample(struct pprof *pprof, const struct table *tree, uint32_t row) {
    const struct weighed *own = table_record(tree, row);
    const tally_list *counters =
        row && pprof->counters ? counters_of(pprof, own->table, own->row) : &pprof->outside;
    do
        message_element(&pprof->inner, id_of(tree->rows.items[row].name));
    while (row && (row = tree->rows.items[row].parent));
    message_nest(&pprof->outer, SAMPLE_LOCATION_ID, &pprof->inner);
    if (pprof->schema->count)
        message_element(&pprof->inner, own->count.present ? (uint64_t)own->count.whole : 0);
    const char *const of_cpu[] = {pprof->schema->cpu_samples, pprof->schema->cpu};
    for (size_t i = 0; pprof->schema->cpu && i < COUNT_OF(of_cpu); i++)
        message_element(&pprof->inner, (uint64_t)table_cell(own->table, own->row,
                                                            schema_column(pprof->schema, of_cpu[i]))
                                           .whole);
    FOR_EACH (counter, pprof->used)
        message_element(&pprof->inner, (uint64_t)tally_get(counters, counter->key));
    message_element(&pprof->inner, (uint64_t)own->self.whole);
    message_nest(&pprof->outer, SAMPLE_VALUE, &pprof->inner);
    if (own->self.estimated) {
        message_number(&pprof->inner, LABEL_KEY, string_index(pprof, "time"));
        message_number(&pprof->inner, LABEL_STR, string_index(pprof, "estimated"));
        message_nest(&pprof->outer, SAMPLE_LABEL, &pprof->inner);
    }
    put(pprof, PROFILE_SAMPLE);
}

/* A function has no system_name: given one, pprof would cut the parameters off C++ names. */
static void put_name(struct pprof *pprof, uint32_t name, const char *text) {
    message_number(&pprof->outer, FUNCTION_ID, id_of(name));
    message_number(&pprof->outer, FUNCTION_NAME, name_index(pprof, text));
    put(pprof, PROFILE_FUNCTION);
    message_number(&pprof->outer, LOCATION_ID, id_of(name));
    message_number(&pprof->outer, LOCATION_MAPPING_ID, ONLY_MAPPING);
    message_number(&pprof->inner, LINE_FUNCTION_ID, id_of(name));
    message_nest(&pprof->outer, LOCATION_LINE, &pprof->inner);
    put(pprof, PROFILE_LOCATION);
}

static void put_run(struct pprof *pprof) {
    const struct profile *profile = pprof->profile;
    int64_t began_ns = profile->run.supervised ? profile->run.began.real_ns : INT64_MAX;
    FOR_EACH (source, profile->sources)
        began_ns = MIN(began_ns, source->real_began_ns);
    if (began_ns != INT64_MAX)
        message_number(&pprof->top, PROFILE_TIME_NANOS, (uint64_t)began_ns);
    message_number(&pprof->top, PROFILE_DURATION_NANOS, (uint64_t)profile->wall_ns);
    if (profile->command)
        message_number(&pprof->top, PROFILE_COMMENT, string_index(pprof, profile->command));
    if (profile->budget.estimates && !pprof->sampled)
        message_number(&pprof->top, PROFILE_COMMENT,
                       string_index(pprof, "Times with the tag time=estimated are estimates."));
    /* This tells pprof that the names are there, and that it need not look for a binary. */
    message_number(&pprof->outer, MAPPING_ID, ONLY_MAPPING);
    message_number(&pprof->outer, MAPPING_HAS_FUNCTIONS, true);
    put(pprof, PROFILE_MAPPING);
}

void export_pprof(struct exporter *exporter) {
    struct arena *arena = exporter->arena;
    struct profile *profile = exporter->profile;
    const struct schema *schema = set_schema(exporter->set);
    struct pprof pprof = {arena, &exporter->sink, profile, schema,
                          .counters = schema_column_of(schema, UNIT_COUNTERS)};
    pprof.top.arena = pprof.outer.arena = pprof.inner.arena = arena;
    FOR_EACH (part, exporter->set.parts) {
        pprof.sampled = part->table->sampled;
        if (pprof.counters)
            make_counters_exclusive(&pprof, part->table);
    }
    sink_compress(pprof.sink);
    string_index(&pprof, ""); /* The format wants it first. */
    put_sample_types(&pprof);
    put_run(&pprof);
    const struct table *tree = set_weigh(exporter->set);
    FOR_RECORDS (const struct weighed, own, tree)
        if (own->table)
            put_sample(&pprof, tree, table_row_of(tree, own));
    for (uint32_t name = 0; name < profile->names.count; name++)
        put_name(&pprof, name, profile->names.items[name]);
    if (pprof.outside.count) {
        put_sample(&pprof, tree, 0);
        put_name(&pprof, NONE, "(outside regions)"); /* pprof drops a sample with no location. */
    }
    FOR_EACH (text, pprof.strings) {
        message_text(&pprof.top, PROFILE_STRING_TABLE, *text);
        message_write(&pprof.top, pprof.sink);
    }
}
