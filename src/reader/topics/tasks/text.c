/* The sentences on tasks in the text report. */
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/topics/tasks/tasks.h"

static const char *if_any(struct arena *arena, double count, const char *what) {
    return count > 0 ? arena_format(arena, ", %s %s", COUNT(count), what) : "";
}

#define IF_ANY(count, what) if_any(arena, (double)(count), what)

static void describe_path(struct arena *arena, const struct task_kind *all, note_list *notes) {
    double work_ns = (double)all->total_ns[STATE_RUNNING];
    double path_ns = (double)all->critical_ns;
    NOTE(arena, *notes, PAINT_BOLD,
         "critical path: %s in %s task%s, which allows a speed-up of at most %.1f%s", TIME(path_ns),
         COUNT(all->critical_tasks), PLURAL(all->critical_tasks), work_ns / path_ns,
         all->span_ns > 0
             ? arena_format(arena, "; this run's was %.1f", work_ns / (double)all->span_ns)
             : "");
    if (all->unnamed_ns)
        NOTE(arena, *notes, PAINT_DIM, "%s of the path is in kinds that it had no room to name",
             TIME(all->unnamed_ns));
}

static void describe_memory(struct arena *arena, const struct memory_counts *memory,
                            note_list *notes) {
    if (memory->copies)
        NOTE(arena, *notes, PAINT_BOLD, "copies: %s, of %s in all", COUNT(memory->copies),
             BYTES(memory->copied_bytes));
    double ended = (double)memory->failed_allocations + (double)memory->freed_allocations;
    if (memory->allocations)
        NOTE(arena, *notes, PAINT_BOLD, "allocations: %s, of %s in all%s%s",
             COUNT(memory->allocations), BYTES(memory->allocated_bytes),
             IF_ANY(memory->failed_allocations, "failed"),
             IF_ANY((double)memory->allocations - ended, "never destroyed"));
}

static void arrange_workers(const struct report *report, const struct task_kind *all,
                            struct table *workers) {
    struct schema *schema = workers->schema;
    if (report->query.table || report->query.format != FORMAT_TEXT)
        return;
    if (all->processes == 1 || report->profile->ranks == 1)
        schema_column(schema, "rank")->title = NULL;
    if (all->processes == 1 || report->profile->ranks > 1)
        schema_column(schema, "pid")->title = NULL;
    if (workers->rows.count > schema->shown + 1)
        schema->sort = schema->total;
    if (!all->executed)
        schema->shown = 0;
}

void tasks_describe(struct report *report, void *state) {
    struct tasks *tasks = state;
    struct arena *arena = report->arena;
    struct table *kinds = tasks->kinds;
    const struct task_kind *all = table_record(kinds, 0);
    if (table_has_rows(kinds))
        NOTE(arena, kinds->heading, PAINT_BOLD, "tasks: %s submitted%s, %s executed%s%s%s%s",
             COUNT(all->submitted), IF_ANY(all->internal, "internal"), COUNT(all->executed),
             IF_ANY(all->failed, "failed"), IF_ANY(all->cancelled, "cancelled"),
             IF_ANY(kind_unfinished(all), "unfinished"),
             all->executed ? arena_format(arena, "; %s of work in %s",
                                          TIME(all->total_ns[STATE_RUNNING]), TIME(all->span_ns))
                           : "");
    if (kinds->rows.count > 2 && all->submitted &&
        !(all->unknowns & (UNKNOWN_WAITING | UNKNOWN_QUEUED)))
        NOTE(arena, kinds->notes, PAINT_DIM,
             "of all kinds, at most %s were waiting at once, and %s queued",
             COUNT(all->peaks[STATE_WAITING]), COUNT(all->peaks[STATE_QUEUED]));
    if (all->critical_ns > 0)
        describe_path(arena, all, &kinds->notes);
    describe_memory(arena, &all->memory, &kinds->notes);
    FOR_EACH (note, all->notes)
        NOTE(arena, kinds->notes, PAINT_NONE, "note: %s", name_safe(arena, *note));
    arrange_workers(report, all, tasks->workers);
}
