#include "reader/topics/tasks/tasks.h"

#define KIND(field) .at = offsetof(struct task_kind, field)
#define WORKER(field) MERGE_FIRST, .at = offsetof(struct task_worker, field)

static GETTER(get_unfinished) {
    return cell_whole(kind_unfinished(at->record));
}

/* A peak is not known if some task was left out of it. */
static GETTER(get_peak) {
    const struct task_kind *kind = at->record;
    size_t state = (size_t)column->argument;
    return cell_whole(kind->unknowns >> state & 1 ? ABSENT : kind->peaks[state]);
}

static GETTER(get_timed) {
    int64_t count = *(const int64_t *)((const char *)at->record + column->at);
    return cell_whole(count ? count : ABSENT);
}

static GETTER(get_speedup) {
    const struct task_kind *all = at->record;
    return all->critical_ns > 0
               ? cell_real((double)all->total_ns[STATE_RUNNING] / (double)all->critical_ns)
               : (struct cell){0};
}

#define LENGTH(key, title, state, name, percent)                                                   \
    COLUMN(key, title, UNIT_TIME, "One task's time " name, KIND(lengths[state]), ALSO_TOP, name,   \
           .get = get_percentile, percent)

#define STATE(state, name, total_title, left)                                                      \
    COLUMN(.unit = UNIT_HISTOGRAM, .merge = MERGE_SUM, KIND(lengths[state])),                      \
        COLUMN("unfinished_" name, left, UNIT_COUNT, "Those that were left " name, MERGE_SUM,      \
               KIND(unfinished[state]), ALSO_TOP | ADDS | SPARSE),                                 \
        COLUMN("count", NULL, UNIT_COUNT, "The tasks whose time " name " is known",                \
               KIND(lengths[state].count), ALSO_TOP | HEADS_GROUP, name, .get = get_timed),        \
        COLUMN("total_ns", total_title, UNIT_TIME, "All their time " name, MERGE_SUM,              \
               KIND(total_ns[state]), ALSO_TOP | ADDS, name),                                      \
        LENGTH("p50_ns", NULL, state, name, 50), LENGTH("p90_ns", NULL, state, name, 90),          \
        LENGTH("p99_ns", NULL, state, name, 99), LENGTH("max_ns", NULL, state, name, 100)

#define MEMORY(key, unit, field, group)                                                            \
    COLUMN(key, NULL, unit, .merge = MERGE_SUM, KIND(memory.field), ONLY_TOP, group)

static column_list kind_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The kind"),
        {"submitted", "submitted", UNIT_COUNT, "Tasks of the program's", MERGE_SUM, KIND(submitted),
         ALSO_TOP | ADDS},
        {"internal", NULL, UNIT_COUNT, "Tasks of the runtime's", MERGE_SUM, KIND(internal),
         ALSO_TOP},
        {"executed", "executed", UNIT_COUNT, "Those that ran", MERGE_SUM, KIND(executed),
         ALSO_TOP | ADDS},
        {"failed", "failed", UNIT_COUNT, "Those that failed", MERGE_SUM, KIND(failed),
         ALSO_TOP | ADDS | SPARSE},
        {"cancelled", "cancelled", UNIT_COUNT, "Those that were cancelled", MERGE_SUM,
         KIND(cancelled), ALSO_TOP | ADDS | SPARSE},
        {"unfinished", NULL, UNIT_COUNT, "Those that never completed", .flags = ALSO_TOP,
         .get = get_unfinished},
        {"peak_submitted", "peak waiting", UNIT_COUNT, "The most that were waiting at once",
         MERGE_MAX, KIND(peaks[STATE_WAITING]), ALSO_TOP | MINOR, .get = get_peak, STATE_WAITING},
        {"peak_ready", "peak queued", UNIT_COUNT, "The most that were queued at once", MERGE_MAX,
         KIND(peaks[STATE_QUEUED]), ALSO_TOP | MINOR, .get = get_peak, STATE_QUEUED},
        {.merge = MERGE_BITS, KIND(unknowns)},
        STATE(STATE_RUNNING, "running", "work", "left running"),
        {"share", "share", UNIT_PERCENT, "Its time running, of that of all kinds",
         KIND(total_ns[STATE_RUNNING]), NO_JSON | ADDS, .get = get_share},
        STATE(STATE_WAITING, "waiting", NULL, "never ready"),
        STATE(STATE_QUEUED, "queued", NULL, "never started"),
        {.merge = MERGE_MAX, KIND(path_ns)},
        {.merge = MERGE_WITH_MAX, KIND(path_id)},
        {.merge = MERGE_WITH_MAX, KIND(unnamed_ns)},
        {"critical_path_ns", "on the path", UNIT_TIME, "Its part of the critical path",
         MERGE_WITH_MAX, KIND(critical_ns), ALSO_TOP | ADDS | SPARSE},
        {"critical_path_tasks", NULL, UNIT_COUNT, "Its tasks there", MERGE_WITH_MAX,
         KIND(critical_tasks), ALSO_TOP},
        {"span_ns", NULL, UNIT_TIME, .merge = MERGE_MAX, KIND(span_ns), ONLY_TOP},
        {"speedup_limit", .flags = ONLY_TOP, .get = get_speedup},
        {.merge = MERGE_SUM, KIND(processes)},
        MEMORY("count", UNIT_COUNT, copies, "copies"),
        MEMORY("bytes", UNIT_BYTES, copied_bytes, "copies"),
        MEMORY("count", UNIT_COUNT, allocations, "allocations"),
        MEMORY("bytes", UNIT_BYTES, allocated_bytes, "allocations"),
        MEMORY("failed", UNIT_COUNT, failed_allocations, "allocations"),
        MEMORY("destroyed", UNIT_COUNT, freed_allocations, "allocations"),
        {"notes", NULL, UNIT_LIST, .merge = MERGE_SUM, KIND(notes), ONLY_TOP},
    };
    return COLUMNS(arena, all);
}

static const struct schema kinds_schema =
    TABLE("tasks", "task", "The tasks, by kind", kind_columns, struct task_kind,
          .sort = "running_total_ns,name", .total = "running_total_ns", .count = "executed",
          .compared = COMPARED_UNJUDGED, .json = "tasks.kinds", .tab = "Tasks", .json_top = "tasks",
          .title = "kind", .shown = 20);

static column_list time_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The kind"),
        LENGTH("p50_ns", "waiting p50", STATE_WAITING, "waiting", 50),
        LENGTH("p99_ns", "p99", STATE_WAITING, "waiting", 99),
        LENGTH("p50_ns", "queued p50", STATE_QUEUED, "queued", 50),
        LENGTH("p99_ns", "p99", STATE_QUEUED, "queued", 99),
        LENGTH("p50_ns", "running p50", STATE_RUNNING, "running", 50),
        LENGTH("p99_ns", "p99", STATE_RUNNING, "running", 99),
        LENGTH("max_ns", "max", STATE_RUNNING, "running", 100),
        {"work_ns", NULL, UNIT_TIME, "All its time running", KIND(total_ns[STATE_RUNNING])},
    };
    return COLUMNS(arena, all);
}

static const struct schema times_schema = TABLE(
    "task_times", "task", "How long one task of each kind waits and runs", time_columns,
    struct task_kind, .sort = "work_ns,name", .total = "work_ns", .title = "kind", .shown = 20);

static const char *worker_label(const struct cursor *at) {
    const char *name = get_name(at, NULL).text;
    return *name ? name : "(no name)";
}

static column_list worker_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("What the runtime calls it"),
        {"rank", "rank", UNIT_ID, "Its rank", WORKER(rank), IDENTIFIES},
        {"pid", "pid", UNIT_ID, "Its process", WORKER(pid), IDENTIFIES},
        {"id", "id", UNIT_ID, "Its number there", WORKER(id), IDENTIFIES},
        {"executed", "executed", UNIT_COUNT, "The tasks that it ran", WORKER(executed), ADDS},
        {"busy_ns", "busy", UNIT_TIME, "Its time in them", WORKER(busy_ns)},
        {"idle_ns", "idle", UNIT_TIME, "The rest of the time from the first task to the last",
         WORKER(idle_ns)},
        {"busy_share", "busy share", UNIT_PERCENT, "The first, of both", .flags = NO_JSON,
         .formula = "100 * busy / (busy + idle)"},
        ORDER_COLUMN(.at = offsetof(struct task_worker, order)),
    };
    return COLUMNS(arena, all);
}

static const struct schema workers_schema =
    TABLE("workers", "worker", "The threads that ran tasks", worker_columns, struct task_worker,
          .total = "busy_ns", .count = "executed", .unique = true, .json = "tasks.workers",
          .tab = "Tasks", .shown = 16, .shows_ends = true, .label = worker_label);

static void plan(struct report *report, void *state) {
    struct tasks *tasks = state;
    tasks->kinds = report_add(report, &kinds_schema);
    tasks->times = report_add(report, &times_schema);
    tasks->workers = report_add(report, &workers_schema);
    tasks->kinds->present = tasks->workers->present = true;
}

const struct topic tasks_topic =
    TOPIC(sizeof(struct tasks), plan, tasks_add_process, .finish = tasks_finish, tasks_find,
          .describe = tasks_describe);
