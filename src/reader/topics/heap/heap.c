/* The largest heap that any process of a run had. */
#include "store/heap.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/topics/heap/holders.h"
#include "store/optional.h"

#include <inttypes.h>

struct peak {
    int64_t bytes;
    int64_t rank;
    int64_t pid;
    text_list path;
    int64_t resident;
};

#define PEAK(field) .at = offsetof(struct peak, field)

static column_list columns(struct arena *arena) {
    struct column all[] = {
        {"peak_bytes", "peak", UNIT_BYTES, "The most that one process held", MERGE_MAX,
         PEAK(bytes)},
        {"rank", "rank", UNIT_ID, "That process's rank", MERGE_WITH_MAX, PEAK(rank)},
        {"pid", "pid", UNIT_ID, "That process", MERGE_WITH_MAX, PEAK(pid)},
        {"path", "in", UNIT_PATH, "The region in which it got there", MERGE_WITH_MAX, PEAK(path)},
        {"peak_resident_bytes", "resident", UNIT_BYTES, "The largest resident size of that process",
         MERGE_WITH_MAX, PEAK(resident)},
    };
    return COLUMNS(arena, all);
}

static const struct schema schema =
    TABLE("heap", "heap", "The largest heap of any process", columns, struct peak,
          .total = "peak_bytes", .compared = COMPARED_UNJUDGED, .single = true, .json_top = "heap");

struct heap {
    struct table *table;
    struct table *holders;
};

static void plan(struct report *report, void *state) {
    struct heap *heap = state;
    heap->table = report_add(report, &schema);
    ((struct peak *)heap->table->records)->bytes = ABSENT;
    heap->holders = holders_plan(report);
}

/* A process that is killed has not noted its last size, but the watcher has. */
static int64_t resident_of(struct profile *profile, const struct loaded *loaded) {
    uint64_t most = loaded->image->header.peak_resident;
    struct loaded *watchers =
        loaded->source->partner ? profile_load(profile, loaded->source->partner) : NULL;
    if (watchers) {
        struct file_history history = history_read(profile, watchers);
        FOR_EACH (timed, history.gauges)
            most = MAX(most, timed->gauges[GAUGE_RESIDENT]);
        history_free(&history);
        profile_unload(watchers);
    }
    return most ? capped_count(most) : ABSENT;
}

static void add_process(struct report *report, void *state, struct loaded *loaded) {
    struct table *table = ((struct heap *)state)->table;
    const struct image *image = loaded->image;
    FOR_EACH (optional, image->optionals) {
        struct heap_record record;
        if (optional->type != RECORD_HEAP)
            continue;
        optional_copy(image, optional, &record, sizeof record);
        if (record.generation != image->header.generation)
            continue;
        struct peak peak = {
            MAX(record.peak, 0), loaded->source->rank, image->header.identity.pid,
            profile_path_names(report->profile, loaded, image_find_node(image, record.node)),
            resident_of(report->profile, loaded)};
        record_merge(table->schema, table->records, &peak, sizeof peak);
        table->present = true;
    }
}

static void finish(struct report *report, void *state) {
    holders_fill(report, ((struct heap *)state)->holders);
}

static void find(struct report *report, void *state) {
    const struct heap *heap = state;
    holders_find(report, heap->holders, ((const struct peak *)heap->table->records)->bytes);
}

static void describe(struct report *report, void *state) {
    struct table *table = ((struct heap *)state)->table;
    const struct peak *peak = table_record(table, 0);
    const char *where = "";
    if (report->profile->ranks > 1)
        where = arena_format(report->arena, ", on rank %" PRId64, peak->rank);
    else if (report->profile->processes > 1)
        where = arena_format(report->arena, ", in process %" PRId64, peak->pid);
    if (!table->present)
        return;
    NOTE(report->arena, table->heading, PAINT_BOLD, "heap: at most %s%s%s%s", BYTES(peak->bytes),
         where, peak->path.count ? ", reached in " : "",
         path_joined(report->arena, peak->path, 4, 40));
    if (peak->resident > peak->bytes)
        NOTE(report->arena, table->heading, PAINT_NONE,
             "resident: at most %s, of which %s is not heap, such as code, stacks and freed blocks",
             BYTES(peak->resident), BYTES(peak->resident - peak->bytes));
    else if (peak->resident != ABSENT)
        NOTE(report->arena, table->heading, PAINT_NONE,
             "resident: at most %s, as %s of the heap was never touched", BYTES(peak->resident),
             BYTES(peak->bytes - peak->resident));
}

const struct topic heap_topic =
    TOPIC(sizeof(struct heap), plan, add_process, .finish = finish, find, describe);
