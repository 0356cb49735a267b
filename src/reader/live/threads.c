#include "reader/live/threads.h"

#include "reader/profile/estimates.h"
#include "reader/table/names.h"

struct whereabouts {
    const char *who;
    int64_t waited_ns; /* In the innermost call, if there is one. */
    int64_t seconds;   /* Waits below a second would only shuffle the list at every look. */
    int64_t estimated;
};

#define WHERE(field) .at = offsetof(struct whereabouts, field)

static enum paint paint(const struct cursor *at) {
    return ((const struct whereabouts *)at->record)->waited_ns == ABSENT ? PAINT_DIM : PAINT_NONE;
}

static column_list columns(struct arena *arena) {
    struct column all[] = {
        {NULL, "for", UNIT_TIME, WHERE(waited_ns),
         .estimate_at = offsetof(struct whereabouts, estimated)},
        {NULL, "thread", UNIT_TEXT, WHERE(who)},
        {"seconds", WHERE(seconds)},
    };
    return COLUMNS(arena, all);
}

static const struct schema schema = TABLE(NULL, "is in", NULL, columns, struct whereabouts,
                                          .sort = "seconds", .unique = true, .paint = paint);

static void add_thread(struct profile *profile, struct loaded *loaded,
                       const struct image_thread *thread, struct table *table) {
    struct arena *arena = profile->arena;
    const struct image_node *nodes = loaded->image->nodes.items;
    const char *rank =
        profile->ranks > 1 ? arena_format(arena, "rank %u ", loaded->source->rank) : "";
    struct whereabouts found = {arena_format(arena, "%s%s (%d)", rank, thread->name, thread->tid),
                                .waited_ns = ABSENT};
    uint32_t at = thread->last_node;
    while (at != NONE && (nodes[at].stamp >= 0 || !nodes[at].depth || nodes[at].kind == NODE_LINK))
        at = nodes[at].previous;
    const char *place = "(in no region)";
    if (at != NONE) {
        found.waited_ns =
            loaded_ns(loaded, (double)(loaded->end_ticks - (uint64_t)~nodes[at].stamp));
        found.seconds = found.waited_ns / 1000000000;
        found.estimated = node_is_estimated(&nodes[at]);
        place = path_joined(arena, profile_path_names(profile, loaded, at), LONGEST_PATH, 0);
    }
    table_add(table, 0, texts_add(arena, &profile->names, place), &found);
}

struct table *live_threads(struct report *report) {
    struct profile *profile = report->profile;
    struct table *stacks = (struct table *)report_set(report, "thread_stacks").parts.items->table;
    if (profile_prefers_tree(profile))
        return stacks;
    struct table *table = table_new(schema_open(&schema, &report->metrics, &profile->names));
    FOR_EACH (source, profile->sources) {
        struct loaded *loaded =
            source->state == PROCESS_RUNNING ? profile_load(profile, source) : NULL;
        if (!loaded)
            continue;
        FOR_EACH (thread, loaded->image->threads)
            if (!thread->ended && !thread->stale)
                add_thread(profile, loaded, thread, table);
        profile_unload(loaded);
    }
    return table;
}
