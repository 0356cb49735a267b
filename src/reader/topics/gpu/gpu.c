#include "reader/topics/gpu/gpu.h"

#include "reader/report/findings.h"
#include "reader/table/units.h"
#include "store/gpu.h"
#include "store/optional.h"

#include <inttypes.h>
#include <string.h>

/* A region, or the work of one name under it. */
struct work {
    const char *kind;
    int64_t total_ns; /* Children included. */
    int64_t calls;    /* These are absent in a region. */
    int64_t graph_calls;
    int64_t untimed_calls;
    int64_t bytes;
    int64_t min_ns;
    int64_t max_ns;
};

/* Summed over the processes that use a device of this number. */
struct device {
    int64_t id;
    int64_t processes;
    int64_t busy_ns;
    int64_t idle_ns; /* Between a process's first and last work. */
};

static const char *const kinds[GPU_KINDS][2] = {
    {"kernel", "kernels"}, {"copy", "copies"}, {"memset", "memsets"}};

#define WORK(field) .at = offsetof(struct work, field)
#define DEVICE(field) .at = offsetof(struct device, field)

static bool is_region(const struct cursor *at) {
    return ((const struct work *)at->record)->calls == ABSENT;
}

static GETTER(get_regions) {
    struct cell path = get_path(at, column);
    path.list.count -= !is_region(at);
    return path;
}

static enum paint paint(const struct cursor *at) {
    return is_region(at) ? PAINT_NONE : PAINT_BAR;
}

static const struct column work_columns[] = {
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
    {"total_ns", "GPU time", UNIT_TIME, "Time on the GPU, with children", MERGE_SUM, WORK(total_ns),
     ALSO_TOP | ADDS},
    {"share", "share", UNIT_PERCENT, "That, of all the work", WORK(total_ns), NO_JSON | ADDS,
     .get = get_share},
    {"bytes", "bytes", UNIT_BYTES, "What it copied or set", MERGE_SUM, WORK(bytes), SPARSE},
    /* The last factor is missing if a call has no time, and otherwise 1. */
    {"rate", "rate", UNIT_BYTE_RATE, "That, for each second", .flags = NO_JSON | SPARSE | MINOR,
     .formula = "bytes / total / max(1 - untimed_calls, 0)"},
};

static const struct schema work_schema = TABLE(
    "gpu", "gpu", "GPU work, under the regions that launched it", work_columns, struct work,
    .sort = "total_ns", .total = "total_ns", .count = "calls", .compared = COMPARED_UNJUDGED,
    .by_region = true, .json = "gpu.work", .tab = "GPU", .is_other = is_region,
    .json_other = "gpu.regions", .title = "region and GPU work", .shown = ALL_ROWS, .paint = paint);

static const char *device_label(const struct cursor *at) {
    return arena_format(at->table->schema->arena, "GPU %" PRId64,
                        ((const struct device *)at->record)->id);
}

static const struct column device_columns[] = {
    {"id", NULL, UNIT_ID, "The device's number", MERGE_KEY, DEVICE(id)},
    {"processes", "processes", UNIT_COUNT, "The processes that used it", MERGE_SUM,
     DEVICE(processes)},
    {"busy_ns", "busy", UNIT_TIME, "Their time with work running", MERGE_SUM, DEVICE(busy_ns)},
    {"idle_ns", "idle", UNIT_TIME, "The rest, from first work to last", MERGE_SUM, DEVICE(idle_ns)},
};

static const struct schema devices_schema =
    TABLE("gpu_devices", "device", "How busy each GPU was", device_columns, struct device,
          .sort = "id", .total = "busy_ns", .json = "gpu.devices", .label = device_label);

static const struct column target_columns[] = {
    NAME_COLUMN("The kernel"),
    {"count", "times sampled", UNIT_COUNT, "Its launches that had a phase", MERGE_SUM, .at = 0,
     ADDS},
};

static const struct schema targets_schema = TABLE(
    "gpu_targets", "target kernel", "The kernels that were sampled by name", target_columns,
    int64_t, .sort = "name", .total = "count", .json = "gpu.targets", .tab = "GPU", .shown = 20);

static void plan(struct report *report, void *state) {
    struct gpu *gpu = state;
    gpu->work = report_add(report, &work_schema);
    gpu->devices = report_add(report, &devices_schema);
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
    struct work region = {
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
              &(struct work){kinds[record.kind][0], region.total_ns, capped_count(record.calls),
                             capped_count(MIN(record.graph_calls, record.calls)),
                             capped_count(MIN(record.untimed_calls, record.calls)),
                             capped_count(record.bytes),
                             timed ? capped_count(record.min_ns) : ABSENT,
                             timed ? capped_count(record.max_ns) : ABSENT});
}

static void add_device(const struct gpu_reading *reading) {
    struct gpu_device_record record;
    optional_copy(reading->loaded->image, reading->optional, &record, sizeof record);
    int64_t busy_ns = capped_count(record.busy_ns);
    table_add(reading->gpu->devices, 0, NONE,
              &(struct device){record.device, 1, busy_ns,
                               MAX(capped_count(record.span_ns) - busy_ns, 0)});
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
            add_device(&reading);
        else if (optional->type != RECORD_GPU_TARGET)
            gpu_samples_add(&reading);
        else if (gpu_resolve(&reading, &target.name, false) && target.count)
            table_add(gpu->targets, 0, target.name, &(int64_t){capped_count(target.count)});
    }
}

static void find(struct report *report, void *state) {
    const struct device *worst = NULL;
    double worst_ns = 0;
    FOR_RECORDS (const struct device, device, ((struct gpu *)state)->devices) {
        double idle_ns = (double)device->idle_ns / (double)MAX(device->processes, 1);
        /* Processes that share a device may fill each other's gaps. */
        if (idle_ns > worst_ns && (double)device->busy_ns < idle_ns) {
            worst = device;
            worst_ns = idle_ns;
        }
    }
    double span_ns =
        worst ? worst_ns + (double)worst->busy_ns / (double)MAX(worst->processes, 1) : 0;
    if (worst)
        report_find(report,
                    (struct finding){"idle_gpu", worst_ns,
                                     .least_ns = LEAST_WAITING * (double)report->profile->wall_ns},
                    "GPU %" PRId64 " is idle for %.0f%% of the %s from its first work to its last",
                    worst->id, percent_of(worst_ns, span_ns), TIME(span_ns));
}

static void describe_work(struct arena *arena, struct table *table) {
    double calls[GPU_KINDS] = {0};
    double in_graphs = 0;
    double untimed = 0;
    FOR_RECORDS (const struct work, work, table) {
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
    NOTE(arena, table->heading, PAINT_BOLD, "GPU: %s of work%s",
         TIME(((const struct work *)table->records)->total_ns), list);
    if (in_graphs > 0)
        NOTE(arena, table->notes, PAINT_DIM, "%s of the calls came from graph launches",
             COUNT(in_graphs));
    if (untimed > 0)
        NOTE(arena, table->notes, PAINT_DIM,
             "CUPTI had no time for %s of the calls, as for work unfinished at exit",
             COUNT(untimed));
}

static void describe(struct report *report, void *state) {
    struct gpu *gpu = state;
    struct arena *arena = report->arena;
    gpu_samples_describe(report, gpu);
    if (!table_has_rows(gpu->work))
        return;
    describe_work(arena, gpu->work);
    FOR_RECORDS (const struct device, device, gpu->devices) {
        double span_ns = (double)device->busy_ns + (double)device->idle_ns;
        NOTE(arena, gpu->work->heading, PAINT_NONE,
             "GPU %" PRId64 ": busy %s, idle %s (%.1f%%) between its first and last work%s",
             device->id, TIME(device->busy_ns), TIME(device->idle_ns),
             span_ns > 0 ? percent_of((double)device->idle_ns, span_ns) : 0,
             device->processes > 1
                 ? arena_format(arena, ", summed over %s processes", COUNT(device->processes))
                 : "");
    }
}

const struct topic gpu_topic = TOPIC(sizeof(struct gpu), plan, add_process,
                                     .finish = gpu_samples_finish, find, .describe = describe);
