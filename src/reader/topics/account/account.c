#include "reader/topics/account/account.h"

#include "reader/table/names.h"
#include "reader/table/view.h"

#include <errno.h>
#include <string.h>

enum {
    MOST_BRANCHES = 20000 /* In a whole report, where each row has its whole path. */
};

void launched_add(struct launched *sum, const struct launched *more, double share) {
    add_share(&sum->gpu_ns, more->gpu_ns, share);
    add_share(&sum->inferred_calls, more->inferred_calls, share);
    add_share(&sum->tiny_calls, more->tiny_calls, share);
    add_share(&sum->pageable_ns, more->pageable_ns, share);
}

void main_wait_add(struct main_wait *sum, struct main_wait more) {
    if (!more.name)
        return;
    bool is_same = sum->name && strcmp(sum->name, more.name) == 0;
    bool has_others = sum->name && !is_same && MIN(sum->ns, more.ns) > MAX(sum->ns, more.ns) / 10;
    if (is_same)
        more = (struct main_wait){capped_sum(sum->ns, more.ns), more.name,
                                  sum->has_others || more.has_others};
    if (more.ns >= sum->ns)
        *sum = more;
    sum->has_others |= has_others;
}

const char *lock_kind(struct arena *arena, const char *name) {
    if (!name || strcmp(name, GIL) == 0)
        return name ? "the " GIL : "a lock";
    return arena_format(arena, "a %s",
                        name_safe(arena, arena_copy(arena, name, strcspn(name, " "))));
}

static void add_up_children(struct table *tree) {
    for (size_t row = 0; row < tree->rows.count; row++)
        branch_at(tree, row)->self_ns = branch_at(tree, row)->states.total_ns;
    for (size_t row = tree->rows.count; --row > 0;) {
        const struct branch *child = branch_at(tree, row);
        struct branch *parent = branch_at(tree, tree->rows.items[row].parent);
        states_add(&parent->states, &child->states);
        held_add(&parent->held, &child->held, 1);
        launched_add(&parent->launched, &child->launched, 1);
        for (size_t i = 0; i < STAKES; i++)
            parent->stakes_ns[i] = capped_sum(parent->stakes_ns[i], child->stakes_ns[i]);
        for (size_t i = 0; i < MAIN_WAITS; i++)
            main_wait_add(&parent->waits[i], child->waits[i]);
    }
}

static bool asks_for_rows(const struct query *query) {
    return query->flat || query->threads || query->samples || query->instances || query->table ||
           query->columns || query->define || query->sort || query->filter || query->depth ||
           query->reverse || query->fold >= 0;
}

static void finish(struct report *report, void *state) {
    struct account *account = state;
    struct profile *profile = report->profile;
    if (!account->whole->present)
        return;
    add_up_children(account->tree);
    gpu_tree_fill(account->gpu_tree, account->tree);
    struct whole *whole = table_record(account->whole, 0);
    whole->states = branch_at(account->tree, 0)->states;
    struct table *const shared[] = {account->states, account->libraries, account->processes,
                                    account->threads, account->waits};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        *(int64_t *)shared[i]->records = whole->states.total_ns;
    for (size_t i = 0; i < THREAD_STATES; i++)
        if (whole->states.ns[i])
            table_add(account->states, 0,
                      texts_add(report->arena, &profile->names, state_names[i].key),
                      &whole->states.ns[i]);
    account->tree->present = true;
    /* A report from inside the program lacks what the watcher has seen. */
    report->thread_time_ns = profile->folder ? whole->states.total_ns : 0;
    report->working_threads = whole->threads;
    report->idle_threads = whole->idle_threads;
    report->is_overview = report->thread_time_ns && report->query.format == FORMAT_TEXT &&
                          !asks_for_rows(&report->query);
    if (whole->refused_errno)
        PROFILE_WARN(profile, "the time of blocked threads is under " NOT_SEEN ": %s",
                     whole->refused_errno == ENOENT
                         ? "this kernel does not show their system calls in /proc"
                         : "the kernel did not let takt read them, as happens if "
                           "kernel.yama.ptrace_scope is 2 or more, or if the program makes itself "
                           "undumpable or changes its user");
}

/* The rows under this time, with all below them, become one row under each parent. */
static int64_t least_kept_ns(const struct table *tree) {
    for (int64_t least_ns = 1;; least_ns *= 2) {
        size_t kept = 0;
        FOR_RECORDS (const struct states, states, tree)
            kept += states->total_ns >= least_ns;
        if (kept <= MOST_BRANCHES / 2 || least_ns > INT64_MAX / 2)
            return least_ns;
    }
}

static void prune(struct report *report, struct account *account) {
    struct table *tree = account->tree;
    int64_t least_ns = least_kept_ns(tree);
    uint32_t small = texts_add(report->arena, &report->profile->names, "(small paths)");
    uint32_t *rows = arena_alloc(report->arena, tree->rows.count, sizeof *rows);
    uint32_t *holders = arena_alloc(report->arena, tree->rows.count, sizeof *rows);
    struct table *kept = table_new(tree->schema);
    *branch_at(kept, 0) = *branch_at(tree, 0);
    for (size_t row = 1; row < tree->rows.count; row++) {
        struct branch *branch = branch_at(tree, row);
        uint32_t parent = rows[tree->rows.items[row].parent];
        rows[row] = NONE;
        holders[row] = holders[tree->rows.items[row].parent];
        if (parent != NONE &&
            (branch->states.total_ns >= least_ns ||
             branch->launched.gpu_ns > branch_at(tree, 0)->launched.gpu_ns / 1000 ||
             branch->held.peak_bytes > branch_at(tree, 0)->held.peak_bytes / 1000)) {
            holders[row] = rows[row] = table_add(kept, parent, tree->rows.items[row].name, branch);
        } else if (parent != NONE && branch->states.total_ns) {
            holders[row] = table_row(kept, parent, small);
            struct branch *sum = branch_at(kept, holders[row]);
            states_add(&sum->states, &branch->states);
            held_add(&sum->held, &branch->held, 1);
            launched_add(&sum->launched, &branch->launched, 1);
            sum->self_ns = sum->states.total_ns;
        }
    }
    FOR_EACH (cell, account->bins.rows)
        cell->row = holders[cell->row];
    arena_free(holders);
    arena_free(rows);
    arena_free(tree->records);
    table_share_rows(tree, kept);
}

static void find(struct report *report, void *state) {
    struct account *account = state;
    account_find(report, account);
    if (!report->query.table && report->query.format != FORMAT_TEXT &&
        account->tree->rows.count > MOST_BRANCHES)
        prune(report, account);
}

/* Each cell is three numbers: a row's place in the JSON report, a bin, and microseconds. */
static void draw_bins(struct arena *arena, const struct account *account, struct json *json) {
    struct view view = view_of(account->tree, false);
    uint32_t *places = arena_alloc(arena, account->tree->rows.count, sizeof *places);
    for (uint32_t i = 0; i < view.lines.count; i++)
        places[view.lines.items[i].row] = i + 1;
    json_open(json, "tree_bins", '[');
    FOR_EACH (cell, account->bins.rows) {
        uint32_t place = places[cell->row];
        if (!place || cell->ns < 1000)
            continue;
        json_whole(json, NULL, place - 1);
        json_whole(json, NULL, cell->bin);
        json_whole(json, NULL, whole_number(cell->ns / 1000));
    }
    json_close(json, ']');
    view_free(&view);
    arena_free(places);
}

static void draw(struct report *report, void *state, struct json *json) {
    if (report->thread_time_ns && !report->query.is_stretch)
        draw_bins(report->arena, state, json);
    json_whole(json, "thread_time_ns", report->thread_time_ns);
    json_open(json, "states", '{');
    for (size_t i = 0; i < THREAD_STATES; i++)
        json_text(json, state_names[i].key, state_names[i].phrase, false);
    json_close(json, '}');
}

const struct topic account_topic =
    TOPIC(sizeof(struct account), account_plan, account_add_process, account_end_rank, finish, find,
          account_describe, draw, true);
