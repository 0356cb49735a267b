#include "reader/topics/gpu/gpu.h"

#include "reader/table/units.h"
#include "reader/topics/account/account.h"
#include "store/gpu.h"
#include "store/optional.h"

#include <string.h>

enum {
    OVERVIEW_FOLD = 10000
};

/* A region, or the work of one name under it. */
struct gpu_work {
    const char *kind;
    int64_t total_ns; /* Children included. */
    int64_t calls;    /* These are absent in a region. */
    int64_t graph_calls;
    int64_t untimed_calls;
    int64_t bytes;
    int64_t min_ns;
    int64_t max_ns;
};

static const char *const kinds[GPU_KINDS][2] = {
    {"kernel", "kernels"}, {"copy", "copies"}, {"memset", "memsets"}};

#define WORK(field) .at = offsetof(struct gpu_work, field)

static bool is_region(const struct cursor *at) {
    return ((const struct gpu_work *)at->record)->calls == ABSENT;
}

static GETTER(get_regions) {
    struct cell path = get_path(at, column);
    path.list.count -= !is_region(at);
    return path;
}

static enum paint paint(const struct cursor *at) {
    return is_region(at) ? PAINT_NONE : PAINT_BAR;
}

static column_list work_columns(struct arena *arena) {
    struct column all[] = {
        {"path", NULL, UNIT_PATH, "The region that launched it", .flags = IDENTIFIES | ALSO_TOP,
         .get = get_regions},
        {"kind", NULL, UNIT_TEXT, "kernel, copy or memset, or else region", MERGE_KEY, WORK(kind)},
        NAME_COLUMN("Its name"),
        {"calls", "calls", UNIT_COUNT, "How often it ran", MERGE_SUM, WORK(calls), SPARSE},
        {"graph_calls", NULL, UNIT_COUNT, "Those that were nodes of a graph", MERGE_SUM,
         WORK(graph_calls)},
        {"untimed_calls", NULL, UNIT_COUNT, "Those with no time", MERGE_SUM, WORK(untimed_calls)},
        {"mean_ns", "mean", UNIT_TIME, "The time of one", .flags = NO_JSON | SPARSE | MINOR,
         .formula = "total / (calls - untimed_calls)"},
        {"min_ns", NULL, UNIT_TIME, "The shortest", MERGE_MIN, WORK(min_ns)},
        {"max_ns", NULL, UNIT_TIME, "The longest", MERGE_MAX, WORK(max_ns)},
        {"total_ns", "GPU time", UNIT_TIME, "Time on the GPU, with children", MERGE_SUM,
         WORK(total_ns), ALSO_TOP | ADDS},
        {"share", "share", UNIT_PERCENT, "That, of all the work", WORK(total_ns), NO_JSON | ADDS,
         .get = get_share},
        {"bytes", "bytes", UNIT_BYTES, "What it copied or set", MERGE_SUM, WORK(bytes), SPARSE},
        /* The last factor is missing if a call has no time, and otherwise 1. */
        {"rate", "rate", UNIT_BYTE_RATE, "That, for each second", .flags = NO_JSON | SPARSE | MINOR,
         .formula = "bytes / total / max(1 - untimed_calls, 0)"},
    };
    return COLUMNS(arena, all);
}

static const struct schema work_schema = TABLE(
    "gpu", "gpu", "GPU work, under the regions that launched it", work_columns, struct gpu_work,
    .sort = "total_ns", .total = "total_ns", .count = "calls", .compared = COMPARED_UNJUDGED,
    .by_region = true, .json = "gpu.work", .tab = "GPU", .is_other = is_region,
    .json_other = "gpu.regions", .title = "region and GPU work", .shown = ALL_ROWS, .paint = paint);

static column_list target_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The kernel"),
        {"count", "times sampled", UNIT_COUNT, "Its launches that had a phase", MERGE_SUM, .at = 0,
         ADDS},
    };
    return COLUMNS(arena, all);
}

static const struct schema targets_schema = TABLE(
    "gpu_targets", "target kernel", "The kernels that were sampled by name", target_columns,
    int64_t, .sort = "name", .total = "count", .json = "gpu.targets", .tab = "GPU", .shown = 20);

static void plan(struct report *report, void *state) {
    struct gpu *gpu = state;
    gpu->work = report_add(report, &work_schema);
    gpu_devices_plan(report, gpu);
    gpu->targets = report_add(report, &targets_schema);
    gpu_samples_plan(report, gpu);
}

bool gpu_resolve(const struct gpu_reading *reading, uint32_t *name, bool may_be_absent) {
    bool absent = may_be_absent && !*name;
    *name = absent ? NONE : optional_name(reading->loaded->image, reading->optional, *name);
    if (*name != NONE)
        *name = profile_text(reading->report->profile, reading->loaded, *name);
    return absent || *name != NONE;
}

static void add_work(const struct gpu_reading *reading) {
    const struct image *image = reading->loaded->image;
    struct table *table = reading->gpu->work;
    struct gpu_work_record record;
    optional_copy(image, reading->optional, &record, sizeof record);
    if (record.kind >= GPU_KINDS)
        optional_damaged(image, reading->optional, "GPU work is of an unknown kind");
    if (!gpu_resolve(reading, &record.name, false) || !record.calls)
        return;
    struct gpu_work region = {
        "region", capped_count(record.total_ns), ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT};
    record_merge(table->schema, table->records, &region, sizeof region);
    index_list path = {0};
    profile_path(reading->report->profile, reading->loaded,
                 record.node ? image_find_node(image, record.node) : NONE, &path);
    uint32_t row = 0;
    for (size_t i = reading->report->query.flat && path.count ? path.count - 1 : 0; i < path.count;
         i++)
        row = table_add(table, row, path.items[i], &region);
    arena_free(path.items);
    bool timed = record.calls > record.untimed_calls;
    table_add(table, row, record.name,
              &(struct gpu_work){kinds[record.kind][0], region.total_ns, capped_count(record.calls),
                                 capped_count(MIN(record.graph_calls, record.calls)),
                                 capped_count(MIN(record.untimed_calls, record.calls)),
                                 capped_count(record.bytes),
                                 timed ? capped_count(record.min_ns) : ABSENT,
                                 timed ? capped_count(record.max_ns) : ABSENT});
}

static void add_process(struct report *report, void *state, struct loaded *loaded) {
    struct gpu *gpu = state;
    FOR_EACH (optional, loaded->image->optionals) {
        if (optional->type < RECORD_GPU_WORK || optional->type > RECORD_GPU_TARGET)
            continue;
        struct gpu_target_record target; /* The smallest, and each begins with its generation. */
        optional_copy(loaded->image, optional, &target, sizeof target);
        if (target.generation != loaded->image->header.generation)
            continue;
        gpu->work->present = gpu->devices->present = gpu->targets->present = gpu->phases->present =
            true;
        struct gpu_reading reading = {report, gpu, loaded, optional};
        if (optional->type == RECORD_GPU_WORK)
            add_work(&reading);
        else if (optional->type == RECORD_GPU_DEVICE)
            gpu_devices_add(&reading);
        else if (optional->type != RECORD_GPU_TARGET)
            gpu_samples_add(&reading);
        else if (gpu_resolve(&reading, &target.name, false) && target.count)
            table_add(gpu->targets, 0, target.name, &(int64_t){capped_count(target.count)});
    }
}

static void finish(struct report *report, void *state) {
    gpu_samples_finish(report, state);
    gpu_devices_finish(report, state);
}

static void describe_work(struct arena *arena, const struct table *table, struct table *shown) {
    double calls[GPU_KINDS] = {0};
    double in_graphs = 0;
    double untimed = 0;
    FOR_RECORDS (const struct gpu_work, work, table) {
        for (size_t kind = 0; kind < GPU_KINDS; kind++)
            calls[kind] += strcmp(work->kind, kinds[kind][0]) == 0 ? (double)work->calls : 0;
        in_graphs += (double)MAX(work->graph_calls, 0);
        untimed += (double)MAX(work->untimed_calls, 0);
    }
    const char *list = "";
    for (size_t kind = 0; kind < GPU_KINDS; kind++)
        if (calls[kind] > 0)
            list = arena_format(arena, "%s%s%s %s", list, *list ? ", " : " in ", COUNT(calls[kind]),
                                kinds[kind][calls[kind] != 1]);
    NOTE(arena, shown->heading, PAINT_BOLD, "GPU: %s of work%s",
         TIME(((const struct gpu_work *)table->records)->total_ns), list);
    if (in_graphs > 0)
        NOTE(arena, shown->notes, PAINT_DIM, "%s of the calls came from graph launches",
             COUNT(in_graphs));
    if (untimed > 0)
        NOTE(arena, shown->notes, PAINT_DIM,
             "CUPTI had no time for %s of the calls, as for work unfinished at exit",
             COUNT(untimed));
}

/* The first screen of a program with no regions has the work by call path. */
static void describe(struct report *report, void *state) {
    struct gpu *gpu = state;
    const struct account *account = report_state(report, &account_topic);
    gpu_samples_describe(report, gpu);
    if (!table_has_rows(gpu->work))
        return;
    bool has_paths = account && table_has_rows(account->gpu_tree);
    struct table *shown = gpu->work;
    if (has_paths && (report_chose(report, "gpu_tree") ||
                      (report->is_overview && !report->profile->has_own_regions))) {
        shown = account->gpu_tree;
        shown->schema->shown = ALL_ROWS;
        shown->schema->fold = report->is_overview ? OVERVIEW_FOLD : 0;
        gpu->work->schema->shown = 0;
    }
    describe_work(report->arena, gpu->work, shown);
    gpu_devices_describe(report, gpu, &shown->heading);
    int64_t inferred = has_paths ? branch_at(account->tree, 0)->launched.inferred_calls : 0;
    if (inferred && shown != gpu->work)
        NOTE(report->arena, shown->notes, PAINT_DIM,
             "launches came so fast that %s calls have the path of a similar, earlier one",
             COUNT(inferred));
}

const struct topic gpu_topic =
    TOPIC(sizeof(struct gpu), plan, add_process, .finish = finish, gpu_find, .describe = describe);
