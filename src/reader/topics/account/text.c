/* The first screen: a line of states, the paths that matter, and what could not be seen. */
#include "base/text.h"
#include "reader/symbols/symbols.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/table/view.h"
#include "reader/topics/account/account.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_PATH 0.01 /* Shares of the threads' time. */
#define LEAST_STATE 0.005
#define SLOW_START_NS 100e6
#define SLOW_START_SHARE 0.1
#define LEAST_NOTED 0.05
#define LEAST_UNNAMED 0.1
#define PASSES_ON 0.85 /* A row whose only shown child has this much of it says little. */

enum {
    PATH_LINES = 16,
    PATH_LINES_WITH_REGIONS = 12,
    MOST_CANDIDATES = 2000,
    MOST_LIBRARIES = 3,
    WIDEST_LIBRARY = 24,
    WIDEST_STATES = 96,
};

struct picking {
    const struct table *tree;
    index_list rows; /* The candidates, from the largest. */
    struct pick {
        uint32_t children; /* Of those that are picked, */
        uint32_t child;    /* and the largest. */
        uint32_t shown;    /* The nearest row at or above it in the overview. */
        bool is_left_out;
    } * picks;
};

static int64_t total_of(const struct table *tree, uint32_t row) {
    return branch_at(tree, row)->states.total_ns;
}

/* A parent comes before its children. */
static int by_total(const void *left, const void *right, void *tree) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return total_of(tree, a) != total_of(tree, b) ? COMPARE(total_of(tree, b), total_of(tree, a))
                                                  : COMPARE(a, b);
}

/* It has no line of its own, and stands beside the functions that it calls. */
static bool is_source_line(const struct picking *picking, uint32_t row) {
    return branch_at(picking->tree, row)->kind == BRANCH_LINE;
}

static bool is_users_python(const struct branch *branch) {
    return branch->source && branch->line > 1 &&
           !patterns_match("*/lib/python*,*-packages/*", branch->source);
}

/* Such a row is left out if room is short, unless it calls a leaf or is more than a function. */
static bool only_passes_on(const struct picking *picking, uint32_t row) {
    const struct pick *pick = &picking->picks[row];
    return pick->children == 1 && picking->picks[pick->child].children &&
           branch_at(picking->tree, row)->kind <= BRANCH_PYTHON &&
           !is_users_python(branch_at(picking->tree, row)) &&
           !is_source_line(picking, pick->child) &&
           !is_source_line(picking, picking->tree->rows.items[row].parent) &&
           (double)total_of(picking->tree, pick->child) >=
               PASSES_ON * (double)total_of(picking->tree, row);
}

/* Picks the first `count` candidates, and returns how many lines they need. */
static size_t pick(struct picking *picking, size_t count) {
    const uint32_t *rows = picking->rows.items;
    FOR_EACH (row, picking->rows)
        picking->picks[*row] = (struct pick){0};
    for (size_t i = count; i-- > 0;) {
        struct pick *parent = &picking->picks[picking->tree->rows.items[rows[i]].parent];
        parent->children++;
        parent->child = rows[i];
    }
    size_t lines = 0;
    for (size_t i = 0; i < count; i++)
        lines += !only_passes_on(picking, rows[i]) && !is_source_line(picking, rows[i]);
    return lines;
}

static struct table *overview_of(struct report *report, const struct table *tree, size_t most) {
    struct picking picking = {
        tree, .picks = arena_alloc(report->arena, tree->rows.count, sizeof(struct pick))};
    for (uint32_t row = 1; row < tree->rows.count; row++)
        if ((double)total_of(tree, row) >= LEAST_PATH * (double)total_of(tree, 0))
            *ARRAY_PUSH(report->arena, picking.rows) = row;
    if (picking.rows.count)
        qsort_r(picking.rows.items, picking.rows.count, sizeof(uint32_t), by_total, (void *)tree);
    size_t count = picking.rows.count = MIN(picking.rows.count, MOST_CANDIDATES);
    while (pick(&picking, count) > most)
        count--;
    size_t too_many = count;
    for (size_t i = 0; i < count; i++)
        too_many -= is_source_line(&picking, picking.rows.items[i]);
    too_many -= MIN(too_many, most);
    struct table *overview = account_new_overview(report);
    *branch_at(overview, 0) = *branch_at(tree, 0);
    for (size_t i = 0; i < count; i++) {
        uint32_t row = picking.rows.items[i];
        const struct pick *parent = &picking.picks[tree->rows.items[row].parent];
        struct branch branch = *branch_at(tree, row);
        const struct branch *caller = branch_at(tree, tree->rows.items[row].parent);
        branch.skipped = parent->is_left_out;
        if (caller->kind == BRANCH_LINE) {
            branch.source = caller->source;
            branch.line = caller->line;
        }
        picking.picks[row].is_left_out = too_many && only_passes_on(&picking, row);
        too_many -= picking.picks[row].is_left_out;
        picking.picks[row].shown =
            picking.picks[row].is_left_out || branch.kind == BRANCH_LINE
                ? parent->shown
                : table_add(overview, parent->shown, tree->rows.items[row].name, &branch);
    }
    arena_free(picking.picks);
    return overview;
}

static double share_in(const struct table *table, uint32_t row) {
    return (double)*(const int64_t *)table_record(table, row) /
           (double)*(const int64_t *)table->records;
}

struct phrase {
    const char *text;
    double share;
};

static int by_share(const void *left, const void *right) {
    return COMPARE(((const struct phrase *)right)->share, ((const struct phrase *)left)->share);
}

static void add_states(struct report *report, const struct account *account) {
    const struct states *all = table_record(account->whole, 0);
    const struct main_wait *other = &branch_at(account->tree, 0)->waits[MAIN_OTHER];
    struct phrase phrases[THREAD_STATES + 1];
    for (size_t i = 0; i < THREAD_STATES; i++)
        phrases[i] =
            (struct phrase){state_names[i].phrase, (double)all->ns[i] / (double)all->total_ns};
    if (other->name && !other->has_others)
        phrases[IN_OTHER].text = other->name;
    phrases[THREAD_STATES] = (struct phrase){"waiting in MPI " ESTIMATE_MARK,
                                             account->mpi_waiting * phrases[IN_MPI].share};
    if (phrases[THREAD_STATES].share >= LEAST_STATE)
        phrases[IN_MPI] = (struct phrase){"other MPI " ESTIMATE_MARK,
                                          phrases[IN_MPI].share - phrases[THREAD_STATES].share};
    qsort(phrases, COUNT_OF(phrases), sizeof *phrases, by_share);
    const char *line = "";
    for (size_t i = 0; i < COUNT_OF(phrases) && phrases[i].share >= LEAST_STATE; i++) {
        const char *item =
            arena_format(report->arena, "%s%s%.0f%%", phrases[i].text,
                         strstr(phrases[i].text, ESTIMATE_MARK) ? "" : " ", 100 * phrases[i].share);
        if (strlen(line) + strlen(item) > WIDEST_STATES) {
            NOTE(report->arena, account->states->heading, PAINT_BOLD, "%s", line);
            line = "";
        }
        line = arena_format(report->arena, "%s%s%s", line, *line ? "   " : "", item);
    }
    NOTE(report->arena, account->states->heading, PAINT_BOLD, "%s", line);
}

static void add_libraries(struct report *report, const struct table *libraries, note_list *notes) {
    struct arena *arena = report->arena;
    struct view view = view_of(libraries, false);
    const char *line = "";
    size_t count = 0;
    FOR_EACH (item, view.lines) {
        const struct library *library = table_record(libraries, item->row);
        if (library->path && share_in(libraries, item->row) >= LEAST_NOTED &&
            count < MOST_LIBRARIES)
            line =
                arena_format(arena, "%s%s%s %.0f%%", line, count++ ? ", " : "",
                             name_shown(arena, table_label(libraries, item->row), WIDEST_LIBRARY),
                             100 * share_in(libraries, item->row));
    }
    if (count > 1 && report->is_overview)
        NOTE(arena, *notes, PAINT_NONE, "by library: %s", line);
    FOR_EACH (item, view.lines) {
        const struct library *library = table_record(libraries, item->row);
        double share = (double)library->unnamed_ns / (double)report->thread_time_ns;
        if (share >= LEAST_UNNAMED && library->path && strcmp(library->path, GENERATED_CODE) == 0)
            NOTE(arena, *notes, PAINT_WARNING,
                 "generated code has no names for %.0f%% of the time: have its JIT write a perf "
                 "map or\n"
                 "  a jitdump file, as node does with --perf-basic-prof, and run again",
                 100 * share);
        if (share >= LEAST_UNNAMED && library->path && *library->path == '/')
            NOTE(
                arena, *notes, PAINT_WARNING,
                "%s has no symbols for %.0f%% of the time: install its debug symbols\n  (a package "
                "ending in -dbgsym or -debuginfo) or build it unstripped, and run again",
                name_shown(arena, table_label(libraries, item->row), WIDEST_LIBRARY), 100 * share);
    }
    view_free(&view);
}

static void explain_not_seen(struct report *report, const struct account *account,
                             note_list *notes) {
    const struct profile *profile = report->profile;
    const struct whole *whole = table_record(account->whole, 0);
    if ((double)whole->not_seen_ns < LEAST_NOTED * (double)whole->states.total_ns ||
        whole->refused_errno)
        return;
    const char *cause =
        !profile->run.supervised ? "only takt run watches blocked threads"
        : !profile->watchers && !profile->run.ended.real_ns && !identity_alive(&profile->run.owner)
            ? "takt run, which watches blocked threads, was killed"
            : "its threads or waits were too short to catch, or recording was off";
    NOTE(report->arena, *notes, PAINT_DIM, "%s has no stack: %s", TIME(whole->not_seen_ns), cause);
}

/* A launcher starts a program that has no MPI without a word. */
static void note_missing_mpi(struct report *report, const struct account *account) {
    FOR_RECORDS (const struct branch, branch, account->tree)
        if (branch->kind == BRANCH_MPI || branch->states.ns[IN_MPI])
            return;
    NOTE(report->arena, account->states->heading, PAINT_WARNING,
         "No MPI call was recorded. If the program was built without MPI, each rank did the "
         "whole job.");
}

/* A thread's life begins when takt is loaded, so the account has nothing from before that. */
static void note_slow_start(struct report *report, const struct account *account) {
    const struct profile *profile = report->profile;
    const struct source *first = profile->sources.items;
    if (!profile->run.supervised || profile->launched || first->has_rank || first->is_watchers)
        return;
    double start_ns = (double)first->real_began_ns - (double)profile->run.began.real_ns;
    if (start_ns >= SLOW_START_NS + SLOW_START_SHARE * (double)profile->wall_ns &&
        start_ns < (double)profile->wall_ns)
        NOTE(report->arena, account->states->heading, PAINT_WARNING,
             "The first %s, in which the program was loaded, are not in these figures.",
             TIME((int64_t)start_ns));
}

void account_describe(struct report *report, void *state) {
    struct account *account = state;
    if (!report->thread_time_ns)
        return;
    add_states(report, account);
    if (report->profile->ranks > 1 && !report->query.is_stretch)
        note_missing_mpi(report, account);
    if (!report->query.is_stretch)
        note_slow_start(report, account);
    struct table *shown = account->tree;
    if (report->is_overview) {
        shown =
            overview_of(report, account->tree,
                        report->profile->has_own_regions ? PATH_LINES_WITH_REGIONS : PATH_LINES);
        *ARRAY_PUSH(report->arena, report->tables) = shown;
        NOTE(report->arena, report->footer, PAINT_DIM,
             "more: takt report --table tree, functions, lines, %s or list",
             report->profile->ranks > 1 ? "mpi_sites, wait_causes, ranks"
                                        : "libraries, threads, waits");
    } else if (!report->query.table && report->query.format == FORMAT_TEXT) {
        return;
    }
    bool of_libraries = report_chose(report, "libraries") || report->query.format == FORMAT_HTML;
    add_libraries(report, account->libraries,
                  of_libraries ? &account->libraries->notes : &shown->notes);
    explain_not_seen(report, account,
                     report->query.format == FORMAT_HTML ? &account->threads->notes
                                                         : &shown->notes);
}
