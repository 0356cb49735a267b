#include "reader/report/collective.h"

#include "base/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <takt/common.h>

struct warned {
    int64_t first_rank;
    int64_t ranks;
};

static column_list warned_columns(struct arena *arena) {
    struct column all[] = {
        {.merge = MERGE_MIN, offsetof(struct warned, first_rank)},
        {.merge = MERGE_SUM, offsetof(struct warned, ranks)},
    };
    return COLUMNS(arena, all);
}

static const struct schema warned_schema =
    TABLE(NULL, NULL, NULL, warned_columns, struct warned, .most = 256);

struct collective collective_plan(const struct topic *const *topics, struct profile *profile,
                                  struct query query, uint32_t rank, uint32_t ranks) {
    profile->ranks = ranks;
    FOR_EACH (source, profile->sources)
        source->rank = rank;
    query.collective = true;
    struct report *report = report_plan(topics, profile, query);
    report->rank = rank;
    return (struct collective){report, .warnings = table_new(schema_open(
                                           &warned_schema, &report->metrics, &profile->names))};
}

void collective_gather(struct collective *collective) {
    struct report *report = collective->report;
    struct profile *profile = report->profile;
    report_gather(report);
    FOR_EACH (text, profile->warnings)
        table_add(collective->warnings, 0, texts_add(report->arena, &profile->names, *text),
                  &(struct warned){report->rank, 1});
    ((struct warned *)collective->warnings->records)->ranks = (int64_t)profile->warnings.count;
    const uint64_t terms[] = {(uint64_t)report->query.flat, report->tables.count,
                              TAKT_VERSION_MAJOR,           TAKT_VERSION_MINOR,
                              TAKT_VERSION_PATCH,           metric_signature(&report->metrics)};
    collective->signature = hash_text((const char *)terms, sizeof terms);
}

void collective_put(const struct collective *collective, struct buffer *buffer) {
    buffer_put_number(buffer, collective->signature);
    buffer_put_number(buffer, collective->report->rank);
    buffer_put_table(buffer, collective->warnings);
    FOR_EACH (table, collective->report->tables)
        buffer_put_table(buffer, *table);
}

void collective_take(struct collective *collective, struct buffer *buffer) {
    uint64_t signature = buffer_take_number(buffer);
    uint64_t sender = buffer_take_number(buffer);
    if (signature != collective->signature)
        arena_fail(buffer->arena, EINVAL,
                   "rank %" PRIu64 " has other options, other metrics or another version of takt; "
                   "they must be the same on every rank",
                   sender);
    buffer_take_table(buffer, collective->warnings);
    FOR_EACH (table, collective->report->tables)
        buffer_take_table(buffer, *table);
}

static void name_warned_ranks(struct profile *profile, const struct table *warnings) {
    int64_t unlisted = ((const struct warned *)warnings->records)->ranks;
    profile->warnings = (struct texts){0};
    FOR_RECORDS (const struct warned, warned, warnings) {
        const char *text = table_label(warnings, table_row_of(warnings, warned));
        if (warned->ranks == 1)
            PROFILE_WARN(profile, "rank %" PRId64 ": %s", warned->first_rank, text);
        else
            PROFILE_WARN(profile, "rank %" PRId64 " and %" PRId64 " more: %s", warned->first_rank,
                         warned->ranks - 1, text);
        unlisted -= warned->ranks;
    }
    if (unlisted)
        PROFILE_WARN(profile, "other ranks have %" PRId64 " more warnings", unlisted);
}

void collective_finish(struct collective *collective) {
    struct profile *profile = collective->report->profile;
    if (profile->ranks > 1) {
        name_warned_ranks(profile, collective->warnings);
        profile->processes = profile->ranks;
    }
    report_finish(collective->report);
}
