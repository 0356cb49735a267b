/* Adds up GPU samples by phase, function, line and stall reason. */
#include "reader/topics/samples/samples.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/table/view.h"
#include "reader/topics/gpu/gpu.h"
#include "reader/topics/gpu/stalls.h"
#include "store/gpu.h"
#include "store/optional.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_REASONS = 1024, /* CUPTI has a few dozen. */
    STALLS_SHOWN = 3,
    LEAST_STALL_PERCENT = 5,
    WIDEST_REASON = 24,
};

struct stall {
    int64_t samples;
    int64_t order;
    int64_t not_issued; /* A part of `samples`. */
};

/* A phase, a function of a phase, or a line of a function, which is named by its file. */
struct sampled {
    int64_t samples; /* In a phase, these include the dropped and the non-user ones. */
    int64_t order;
    int64_t place; /* Of a line: its number, or with no file the instruction's offset. */
    int64_t dropped;
    int64_t non_user;
    int64_t overflows;
    int64_t period_cycles;
    int64_t duration_ns;
    struct table *stalls;
    struct table *parts;
};

#define SAMPLED(field) .at = offsetof(struct sampled, field)
#define SAMPLES                                                                                    \
    COLUMN("samples", "samples", UNIT_COUNT, "Samples, each of one warp", MERGE_SUM, .at = 0, ADDS)

static column_list stall_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("What the warp was doing"),
        SAMPLES,
        {"not_issued_samples", "none issued", UNIT_COUNT, "Those in whose cycle no warp issued",
         MERGE_SUM, .at = offsetof(struct stall, not_issued)},
        ORDER_COLUMN(.at = offsetof(struct stall, order)),
    };
    return COLUMNS(arena, all);
}

static const struct schema stalls_schema =
    TABLE("stalls", "reason", "The stall reasons of each", stall_columns, struct stall,
          .sort = "samples", .total = "samples");

static GETTER(get_mostly) {
    const struct sampled *sampled = at->record;
    struct arena *arena = at->table->schema->arena;
    struct view view = sampled->stalls ? view_of(sampled->stalls, false) : (struct view){0};
    const char *text = "";
    for (size_t i = 0; i < MIN(view.lines.count, STALLS_SHOWN); i++) {
        uint32_t row = view.lines.items[i].row;
        const struct stall *stall = table_record(sampled->stalls, row);
        double share = percent_of((double)stall->samples, (double)sampled->samples);
        if (!i || share >= LEAST_STALL_PERCENT)
            text = arena_format(arena, "%s%s%s %.0f%%", text, i ? ", " : "",
                                name_shown(arena, table_label(sampled->stalls, row), WIDEST_REASON),
                                share);
    }
    view_free(&view);
    return cell_text(text);
}

/* With `argument`, the line's number, and without it the offset. */
static GETTER(get_place) {
    bool has_file = at->table->rows.items[at->row].name != NONE;
    return cell_whole(
        has_file == (column->argument > 0) ? ((const struct sampled *)at->record)->place : ABSENT);
}

static const char *line_label(const struct cursor *at) {
    const char *file = get_name(at, NULL).text;
    int64_t place = ((const struct sampled *)at->record)->place;
    return file ? arena_format(at->table->schema->arena, "%s:%" PRId64, basename(file), place)
                : arena_format(at->table->schema->arena, "offset 0x%" PRIx64, (uint64_t)place);
}

static const char *phase_label(const struct cursor *at) {
    const char *name = get_name(at, NULL).text;
    return name ? name : "(outside phases)";
}

#define SHARE                                                                                      \
    COLUMN("share", "share", UNIT_PERCENT, "Those, of the phase's", .at = 0, NO_JSON,              \
           .get = get_share)
#define STALLS                                                                                     \
    COLUMN(NULL, "mostly", UNIT_TEXT, .flags = ESCAPED | MINOR, .get = get_mostly),                \
        COLUMN("stalls", NULL, UNIT_TABLE, "Its stall reasons", MERGE_SUM, SAMPLED(stalls),        \
               .holds = &stalls_schema),                                                           \
        ORDER_COLUMN(SAMPLED(order))

static column_list line_columns(struct arena *arena) {
    struct column all[] = {
        {"file", NULL, UNIT_TEXT, "The source file", .flags = IDENTIFIES, .get = get_name},
        {"line", NULL, UNIT_ID, "The line there", .flags = IDENTIFIES, .get = get_place, 1},
        {"offset", NULL, UNIT_ID, "With no file, the instruction", .flags = IDENTIFIES,
         .get = get_place},
        {"place", .unit = UNIT_ID, .merge = MERGE_KEY, SAMPLED(place), NO_DATA},
        SAMPLES,
        SHARE,
        STALLS};
    return COLUMNS(arena, all);
}

static const struct schema lines_schema =
    TABLE("lines", "line", "The sampled lines of each GPU function", line_columns, struct sampled,
          .sort = "samples,order,place", .total = "samples", .shown = 3, .fold = 10000,
          .label = line_label);

static column_list function_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The function"),
        SAMPLES,
        SHARE,
        STALLS,
        {"lines", "", UNIT_TABLE, "Its lines", MERGE_SUM, SAMPLED(parts), .holds = &lines_schema}};
    return COLUMNS(arena, all);
}

static const struct schema functions_schema =
    TABLE("functions", "function", "The sampled GPU functions of each phase", function_columns,
          struct sampled, .sort = "samples", .total = "samples", .shown = 5, .fold = 10000);

static column_list phase_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The phase, or none"),
        SAMPLES,
        {"duration_ns", NULL, UNIT_TIME, "How long it was open", SAMPLED(duration_ns), NO_JSON},
        {NULL, "per ms", UNIT_COUNT, .flags = SPARSE | MINOR,
         .formula = "samples / (1000 * duration)"},
        {"dropped_samples", "dropped", UNIT_COUNT, "Those that the GPU dropped", MERGE_SUM,
         SAMPLED(dropped), SPARSE},
        {"non_user_samples", "in CUDA", UNIT_COUNT, "Those in CUDA's own kernels", MERGE_SUM,
         SAMPLED(non_user), SPARSE},
        {"overflows", "overflows", UNIT_COUNT, "Full buffers, each of which lost more", MERGE_SUM,
         SAMPLED(overflows), SPARSE},
        {NULL, "share", UNIT_PERCENT, .flags = SPARSE, .formula = "0"}, /* For the rows inside. */
        STALLS,
        {"functions", "", UNIT_TABLE, "Its functions", MERGE_SUM, SAMPLED(parts),
         .holds = &functions_schema},
        {"period_cycles", NULL, UNIT_COUNT, .merge = MERGE_MAX, SAMPLED(period_cycles), ONLY_TOP},
        /* This keeps the group there even with no reasons. */
        {"", NULL, UNIT_TEXT, .flags = ONLY_TOP | OPTIONAL, "stall_reasons", .get = get_name},
    };
    return COLUMNS(arena, all);
}

static const struct schema phases_schema =
    TABLE("gpu_samples", "phase", "GPU samples, by phase", phase_columns, struct sampled,
          .sort = "samples", .total = "samples", .json = "gpu.phases", .tab = "GPU",
          .json_top = "gpu", .title = "GPU samples in phase", .shown = 20, .label = phase_label);

void gpu_samples_plan(struct report *report, struct gpu *gpu) {
    gpu->phases = report_add(report, &phases_schema);
    ((struct sampled *)gpu->phases->records)->period_cycles = ABSENT;
}

static void add_stall(struct table *table, uint32_t row, uint32_t reason, struct stall stall) {
    table_add(table_inner(table, row, offsetof(struct sampled, stalls)), 0, reason, &stall);
}

static void add_placed(const struct gpu_reading *reading) {
    struct gpu_stall_record record;
    optional_copy(reading->loaded->image, reading->optional, &record, sizeof record);
    if (!record.samples || !gpu_resolve(reading, &record.phase, true) ||
        !gpu_resolve(reading, &record.function, false) ||
        !gpu_resolve(reading, &record.reason, false) || !gpu_resolve(reading, &record.file, true))
        return;
    struct stall stall = {capped_count(record.samples), record.reason,
                          capped_count(MIN(record.not_issued, record.samples))};
    struct table *table = reading->gpu->phases;
    struct sampled *all = table_record(table, 0);
    all->samples = capped_sum(all->samples, stall.samples);
    add_stall(table, 0, record.reason, stall);
    if (all->stalls->rows.count > MOST_REASONS)
        optional_damaged(reading->loaded->image, reading->optional,
                         "the GPU has too many reasons to stall");
    const uint32_t names[] = {record.phase, record.function, record.file};
    for (size_t level = 0; level < COUNT_OF(names); level++) {
        bool is_line = level + 1 == COUNT_OF(names);
        struct sampled sampled = {stall.samples, .order = names[level]};
        if (is_line)
            sampled.place = capped_count(record.file == NONE ? record.offset : record.line);
        uint32_t row = table_add(table, 0, names[level], &sampled);
        add_stall(table, row, record.reason, stall);
        if (!is_line)
            table = table_inner(table, row, offsetof(struct sampled, parts));
    }
}

void gpu_samples_add(const struct gpu_reading *reading) {
    if (reading->optional->type == RECORD_GPU_STALL) {
        add_placed(reading);
        return;
    }
    struct gpu_phase_record record;
    optional_copy(reading->loaded->image, reading->optional, &record, sizeof record);
    if (!gpu_resolve(reading, &record.phase, true))
        return;
    struct sampled sampled = {
        capped_sum(capped_count(record.dropped), capped_count(record.non_user)),
        record.phase,
        .dropped = capped_count(record.dropped),
        capped_count(record.non_user),
        capped_count(record.overflows),
        record.period ? capped_count(record.period) : ABSENT};
    struct table *table = reading->gpu->phases;
    record_merge(table->schema, table->records, &sampled, sizeof sampled);
    table_add(table, 0, record.phase, &sampled);
}

static GETTER(get_meaning) {
    return cell_text(gpu_stall_meaning(column->key));
}

/* At every level, a share is of the phase's samples. */
static void set_whole(struct table *parts, int64_t samples) {
    if (!parts)
        return;
    ((struct sampled *)parts->records)->samples = samples;
    FOR_RECORDS (struct sampled, part, parts)
        set_whole(part->parts, samples);
}

void gpu_samples_finish(struct report *report, void *state) {
    struct gpu *gpu = state;
    const struct table *timed = ((struct samples *)report_state(report, &samples_topic))->phases;
    FOR_RECORDS (struct sampled, phase, gpu->phases) {
        uint32_t row =
            table_find(timed, 0, gpu->phases->rows.items[table_row_of(gpu->phases, phase)].name);
        phase->duration_ns =
            row == NONE ? ABSENT
                        : ((const struct sample_set *)table_record(timed, row))->duration_ns;
        set_whole(phase->parts, phase->samples);
    }
    const struct table *stalls = ((const struct sampled *)gpu->phases->records)->stalls;
    for (uint32_t row = 1; stalls && row < stalls->rows.count; row++)
        schema_add(gpu->phases->schema,
                   (struct column){table_label(stalls, row), NULL, UNIT_TEXT, .flags = ONLY_TOP,
                                   "stall_reasons", .get = get_meaning});
}

static bool lacks_lines(const struct table *table, int levels) {
    for (uint32_t row = 1; table && row < table->rows.count; row++)
        if (levels
                ? lacks_lines(((const struct sampled *)table_record(table, row))->parts, levels - 1)
                : table->rows.items[row].name == NONE)
            return true;
    return false;
}

void gpu_samples_describe(struct report *report, struct gpu *gpu) {
    struct table *table = gpu->phases;
    const struct sampled *all = table_record(table, 0);
    struct view view = all->stalls ? view_of(all->stalls, false) : (struct view){0};
    if (view.lines.count)
        NOTE(report->arena, table->notes, PAINT_BOLD, "what a sampled warp was doing:");
    FOR_EACH (line, view.lines) {
        const char *reason = table_label(all->stalls, line->row);
        if (((const struct stall *)table_record(all->stalls, line->row))->samples >=
            all->samples / 100)
            NOTE(report->arena, table->notes, PAINT_NONE, "  %-18s  %s",
                 name_shown(report->arena, reason, WIDEST_REASON), gpu_stall_meaning(reason));
    }
    if (lacks_lines(table, 2))
        NOTE(report->arena, table->notes, PAINT_DIM, "for source lines, give nvcc -lineinfo");
}
