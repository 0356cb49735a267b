#include "reader/topics/heap/holders.h"

#include "base/text.h"
#include "reader/report/findings.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/topics/history/history.h"

#include <inttypes.h>

#define ALLOCATOR "malloc,calloc,realloc,free,cfree,operator new*,operator delete*,mmap*,munmap"

enum {
    MOST_HOLDERS = 1000, /* Unless the table is asked for. */
    LONGEST_PATH = 3,
    WIDEST_NAME = 40,
    LEAST_TURNOVER = 10, /* Churn allocates so many times the peak. */
};

struct holder {
    struct held held;
    text_list path;
};

#define HOLDER(field) .at = offsetof(struct holder, field)

static const char *label(const struct cursor *at) {
    return path_joined(at->table->schema->arena, ((const struct holder *)at->record)->path,
                       LONGEST_PATH, 0);
}

static column_list columns(struct arena *arena) {
    struct column all[] = {
        {"path", NULL, UNIT_PATH, "The path that asked for the memory", HOLDER(path), IDENTIFIES},
        {"peak_bytes", "at the peak", UNIT_BYTES, "What it held at each process's peak",
         HOLDER(held.peak_bytes), ADDS},
        {"share", "share", UNIT_PERCENT, "That, in percent", HOLDER(held.peak_bytes), ADDS,
         .get = get_share},
        {"live_bytes", "at the end", UNIT_BYTES, "What it had not freed", HOLDER(held.live_bytes),
         ADDS},
        {"allocated_bytes", "allocated", UNIT_BYTES, "All that it asked for",
         HOLDER(held.allocated_bytes), ADDS | MINOR},
        {"blocks", "blocks", UNIT_COUNT, "In how many blocks", HOLDER(held.blocks), ADDS | MINOR},
    };
    return COLUMNS(arena, all);
}

static const struct schema schema = TABLE(
    "holders", "holder", "The paths that hold the heap, from samples", columns, struct holder,
    .sort = "peak_bytes,allocated_bytes", .total = "peak_bytes", .unique = true, .json = "holders",
    .tab = "Memory", .title = "held by", .shown = 5, .fold = 10000, .label = label);

struct table *holders_plan(struct report *report) {
    struct table *holders = report_add(report, &schema);
    holders->schema->most = report_chose(report, schema.name) ? 0 : MOST_HOLDERS;
    return holders;
}

static const struct table *tree_of(const struct report *report) {
    return ((const struct account *)report_state(report, &account_topic))->tree;
}

void holders_fill(struct report *report, struct table *holders) {
    const struct table *tree = tree_of(report);
    for (uint32_t row = 1; row < tree->rows.count; row++) {
        struct holder holder = {.held = branch_at(tree, row)->held};
        if (!holder.held.allocated_bytes)
            continue;
        holder.path = table_path(tree, row);
        held_add(table_record(holders, 0), &holder.held, 1);
        table_add(holders, 0, NONE, &holder);
    }
}

static const struct holder *largest(const struct table *holders, size_t at) {
    const struct holder *most = NULL;
    FOR_RECORDS (const struct holder, holder, holders)
        if (!most || *(const int64_t *)((const char *)holder + at) >
                         *(const int64_t *)((const char *)most + at))
            most = holder;
    return most;
}

static const char *shown(struct arena *arena, const struct holder *holder) {
    return path_joined(arena, holder->path, LONGEST_PATH, WIDEST_NAME);
}

static void find_growth(struct report *report, const struct table *holders) {
    const struct growth *growth =
        &((const struct history_state *)report_state(report, &history_topic))->growth;
    const struct holder *holder = largest(holders, offsetof(struct holder, held.peak_bytes));
    struct arena *arena = report->arena;
    if (!growth->to_bytes)
        return;
    const char *whose =
        report->profile->ranks > 1       ? arena_format(arena, " of rank %u", growth->rank)
        : report->profile->processes > 1 ? arena_format(arena, " of process %" PRId64, growth->pid)
                                         : "";
    report_find(report,
                (struct finding){"memory_growth", .is_untimed = true,
                                 .path = holder ? holder->path : (text_list){0}},
                "The memory%s kept growing, from %s to %s in %s; %s", whose,
                BYTES(growth->from_bytes), BYTES(growth->to_bytes), TIME(growth->ns),
                holder ? arena_format(arena, "%s holds %s", shown(arena, holder),
                                      BYTES(holder->held.peak_bytes))
                       : "takt run --heap shows who holds it");
}

static void find_churn(struct report *report, const struct table *holders, int64_t peak_bytes) {
    const struct table *tree = tree_of(report);
    const struct held *all = table_record(holders, 0);
    const struct holder *holder = largest(holders, offsetof(struct holder, held.blocks));
    if (!holder || all->allocated_bytes / LEAST_TURNOVER < peak_bytes)
        return;
    double ns = 0;
    bool *is_inside = arena_alloc(report->arena, tree->rows.count, sizeof *is_inside);
    for (uint32_t row = 1; row < tree->rows.count; row++) {
        is_inside[row] = is_inside[tree->rows.items[row].parent] ||
                         patterns_match(ALLOCATOR, table_label(tree, row));
        ns += is_inside[row] ? (double)branch_at(tree, row)->self_ns : 0;
    }
    arena_free(is_inside);
    double share = ns / (double)MAX(branch_at(tree, 0)->states.total_ns, 1);
    double wall_ns = (double)report->profile->wall_ns;
    report_find(
        report,
        (struct finding){"churn", share * wall_ns, LEAST_SHARE * wall_ns, .path = holder->path},
        "Allocating and freeing take %.0f%% of the time: %s asks for about %s blocks, while the "
        "heap stays under %s",
        100 * share, shown(report->arena, holder), COUNT(holder->held.blocks), BYTES(peak_bytes));
}

void holders_find(struct report *report, const struct table *holders, int64_t peak_bytes) {
    find_growth(report, holders);
    find_churn(report, holders, peak_bytes);
}
