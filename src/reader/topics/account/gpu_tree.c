/* The paths of the tree that lead to GPU work, weighed by it. */
#include "reader/topics/account/account.h"

struct gpu_branch {
    int64_t total_ns;
    int64_t calls; /* Absent above the work itself. */
    int64_t self_ns;
};

#define BRANCH(field) .at = offsetof(struct gpu_branch, field)

static column_list columns(struct arena *arena) {
    struct column all[] = {
        PATH_COLUMN("The functions and regions from the outermost down, and then the work"),
        {"name", NULL, UNIT_TEXT, "The last of those", .flags = IDENTIFIES | NO_JSON,
         .get = get_name},
        {"calls", "calls", UNIT_COUNT, "How often the work ran", MERGE_SUM, BRANCH(calls), SPARSE},
        {"mean_ns", "mean", UNIT_TIME, "The time of one", .flags = NO_JSON | SPARSE | MINOR,
         .formula = "total / calls"},
        {"total_ns", "GPU time", UNIT_TIME, "Time on the GPU, here and below", MERGE_SUM,
         BRANCH(total_ns), ADDS},
        {"self_ns", NULL, UNIT_TIME, "That of this row alone", MERGE_SUM, BRANCH(self_ns)},
        {"share", "share", UNIT_PERCENT, "That, of all the work", BRANCH(total_ns), NO_JSON | ADDS,
         .get = get_share},
    };
    return COLUMNS(arena, all);
}

static enum paint paint(const struct cursor *at) {
    return ((const struct gpu_branch *)at->record)->calls == ABSENT ? PAINT_NONE : PAINT_BAR;
}

const struct schema gpu_tree_schema =
    TABLE("gpu_tree", "path", "GPU work, under the call paths that launched it", columns,
          struct gpu_branch, .sort = "total_ns", .total = "total_ns", .self = "self_ns",
          .count = "calls", .compared = COMPARED_UNJUDGED, .json = "gpu_tree", .tab = "GPU",
          .title = "path and GPU work", .paint = paint);

void gpu_tree_fill(struct table *gpu_tree, const struct table *tree) {
    struct arena *arena = tree->schema->arena;
    uint32_t *rows = arena_alloc(arena, tree->rows.count, sizeof *rows);
    int64_t all_ns = branch_at(tree, 0)->launched.gpu_ns;
    *(struct gpu_branch *)gpu_tree->records = (struct gpu_branch){all_ns, .calls = ABSENT};
    for (uint32_t row = 1; row < tree->rows.count; row++) {
        const struct branch *branch = branch_at(tree, row);
        int64_t ns = branch->launched.gpu_ns;
        uint32_t parent = rows[tree->rows.items[row].parent];
        if (!ns)
            continue;
        struct gpu_branch own = {ns, branch->kind == BRANCH_GPU ? branch->calls : ABSENT, ns};
        struct gpu_branch *above = table_record(gpu_tree, parent);
        above->self_ns = MAX(above->self_ns - ns, 0);
        rows[row] = table_add(gpu_tree, parent, tree->rows.items[row].name, &own);
    }
    arena_free(rows);
}
