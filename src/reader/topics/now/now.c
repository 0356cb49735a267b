#include "reader/topics/now/now.h"

#include "reader/profile/absent.h"
#include "reader/table/names.h"
#include "reader/table/units.h"

enum {
    LONGEST_PATH = 5,
    MOST_STACKS = 1000, /* Unless their table is asked for. */
};

#define STACK(field) .at = offsetof(struct thread_stack, field)

static const char *label(const struct cursor *at) {
    const struct thread_stack *stack = at->record;
    return stack->path.count ? path_joined(at->table->schema->arena, stack->path, LONGEST_PATH, 0)
                             : "(no stack)";
}

static enum paint paint(const struct cursor *at) {
    return ((const struct thread_stack *)at->record)->working ? PAINT_NONE : PAINT_DIM;
}

static column_list columns(struct arena *arena) {
    struct column all[] = {
        {"path", NULL, UNIT_PATH, "The functions, from the outermost", STACK(path), IDENTIFIES},
        {"lines", NULL, UNIT_LIST, "The file and line of each, where known", STACK(lines)},
        {"state", "state", UNIT_TEXT, "What the threads are doing", STACK(state)},
        {"for_ns", "for", UNIT_TIME, "How long all have been at it, if they wait", STACK(for_ns)},
        {"threads", "threads", UNIT_COUNT, "How many they are", STACK(threads), ADDS},
        {"working_threads", NULL, UNIT_COUNT, "Those that are not idle helpers", STACK(working)},
        {"ranks", "ranks", UNIT_TEXT, "Their ranks", STACK(ranks), RANGES},
        {"detail", NULL, UNIT_TEXT, "What the first of them waits for", STACK(detail), ESCAPED},
    };
    return COLUMNS(arena, all);
}

static const struct schema schema = TABLE(
    "thread_stacks", "stack", "Where the threads were when the data ended", columns,
    struct thread_stack, .sort = "working_threads,threads", .total = "threads", .unique = true,
    .json = "thread_stacks", .tab = "Summary", .title = "is in", .label = label, .paint = paint);

const char *duration_shown(struct arena *arena, int64_t ns) {
    double minutes = (double)ns / 60e9;
    return minutes < 2     ? arena_format(arena, "%s", TIME(ns))
           : minutes < 120 ? arena_format(arena, "%.0f minutes", minutes)
                           : arena_format(arena, "%.1f hours", minutes / 60);
}

static void plan(struct report *report, void *state) {
    struct now *now = state;
    now->stacks = report_add(report, &schema);
    now->stacks->schema->most = report_chose(report, schema.name) ? 0 : MOST_STACKS;
    if (report->profile->ranks == 1)
        schema_column(now->stacks->schema, "ranks")->title = NULL;
}

static void add_process(struct report *report, void *state, struct loaded *loaded) {
    const struct source *source = loaded->source;
    if (!report->profile->folder || (source->is_watchers && source->partner))
        return;
    thread_list threads = stacks_add_process(report, state, loaded);
    deadlock_add_process(report, state, loaded, threads);
    hang_add_process(report, state, loaded, threads);
    arena_free(threads.items);
}

static void finish(struct report *report, void *state) {
    FOR_RECORDS (struct thread_stack, stack, ((struct now *)state)->stacks)
        stack->ranks = ranges_list(report->arena, &stack->rank_list);
}

static void find(struct report *report, void *state) {
    deadlock_find(report, state);
    hang_find(report, state);
}

static void describe(struct report *report, void *state) {
    const struct table *stacks = ((struct now *)state)->stacks;
    if (table_has_rows(stacks) && report->query.format == FORMAT_TEXT &&
        report->profile->has_stacks)
        NOTE(report->arena, report->footer, PAINT_DIM,
             "takt stacks shows where each thread was last");
}

const struct topic now_topic =
    TOPIC(sizeof(struct now), plan, add_process, .finish = finish, find, describe);
