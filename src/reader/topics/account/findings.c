/* Finds the paths that wait for files or locks, sleep, run in the kernel, or run on one thread. */
#include "reader/report/findings.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/table/view.h"
#include "reader/topics/account/account.h"

#include <string.h>

/* A finding names the deepest row that has this much of its outermost function's stake. */
#define MOST_OF 0.7

enum {
    MOST_CALLERS = 3,
    WIDEST_NAME = 60,
};

static uint32_t row_for(const struct table *tree, enum stake stake) {
    uint32_t found = 0;
    for (uint32_t row = 1; row < tree->rows.count; row++)
        if (tree->rows.items[row].depth == 1 &&
            (!found ||
             branch_at(tree, row)->stakes_ns[stake] > branch_at(tree, found)->stakes_ns[stake]))
            found = row;
    double least_ns = MAX(MOST_OF * (double)branch_at(tree, found)->stakes_ns[stake], 1);
    for (uint32_t row = found + 1; row < tree->rows.count; row++)
        if (tree->rows.items[row].parent == found &&
            (double)branch_at(tree, row)->stakes_ns[stake] >= least_ns)
            found = row;
    return found;
}

static struct finding finding_for(const struct report *report, const struct table *tree,
                                  const char *kind, enum stake stake, double least_share) {
    uint32_t row = row_for(tree, stake);
    double wall_ns = (double)report->profile->wall_ns;
    return (struct finding){kind, MIN((double)branch_at(tree, row)->stakes_ns[stake], wall_ns),
                            least_share * wall_ns, .table = tree, row};
}

static double share_of(const struct report *report, struct finding finding) {
    return percent_of(finding.at_stake_ns, (double)report->profile->wall_ns);
}

static const char *callers_of(struct report *report, const struct table *waits, const char *lock) {
    uint32_t row = lock ? table_find(waits, 0, texts_find(&report->profile->names, lock)) : NONE;
    struct view view = view_of(waits, false);
    const char *text = "";
    size_t count = 0;
    FOR_EACH (line, view.lines) {
        if (waits->rows.items[line->row].parent != row || count == MOST_CALLERS)
            continue;
        text = arena_format(
            report->arena, "%s%s%s (%.0f%%)", text, count++ ? ", " : "; its busiest callers: ",
            name_shown(report->arena, table_label(waits, line->row), WIDEST_NAME),
            percent_of((double)((const struct awaited *)table_record(waits, line->row))->total_ns,
                       (double)((const struct awaited *)table_record(waits, row))->total_ns));
    }
    view_free(&view);
    return text;
}

void account_find(struct report *report, const struct account *account) {
    const struct table *tree = account->tree;
    struct arena *arena = report->arena;
    if (!table_has_rows(tree))
        return;
    struct finding io = finding_for(report, tree, "io", STAKE_IO, LEAST_SHARE);
    const struct main_wait *file = &branch_at(tree, io.row)->waits[MAIN_FILE];
    bool is_named = file->name && strcmp(file->name, POLLED) != 0;
    report_find(report, io, "I/O takes %.0f%% of the run in %s%s%s%s", share_of(report, io),
                row_shown(tree, io.row), is_named ? ", on " : "",
                is_named ? name_shown(arena, file->name, WIDEST_NAME) : "",
                is_named && file->has_others ? " and others" : "");

    struct finding lock = finding_for(report, tree, "lock", STAKE_LOCK, LEAST_SHARE);
    const char *name = branch_at(tree, lock.row)->waits[MAIN_LOCK].name;
    report_find(report, lock, "Waiting for %s takes %.0f%% of the run in %s%s",
                lock_kind(arena, name), share_of(report, lock), row_shown(tree, lock.row),
                callers_of(report, account->waits, name));

    struct finding sleep = finding_for(report, tree, "sleep", STAKE_SLEEP, LEAST_WAITING);
    report_find(report, sleep, "Sleeping takes %.0f%% of the run in %s", share_of(report, sleep),
                row_shown(tree, sleep.row));

    struct finding kernel = finding_for(report, tree, "kernel", STAKE_KERNEL, LEAST_WAITING);
    report_find(report, kernel,
                "The kernel takes %.0f%% of the run, for system calls or page faults, in %s",
                share_of(report, kernel), row_shown(tree, kernel.row));

    struct finding serial = finding_for(report, tree, "serial", STAKE_SERIAL, LEAST_SHARE);
    report_find(report, serial,
                "The other threads have no work while one runs the serial code in %s",
                row_shown(tree, serial.row));
}
