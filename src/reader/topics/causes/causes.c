#include "reader/topics/causes/causes.h"

#include "base/hash.h"
#include "base/text.h"
#include "reader/profile/absent.h"
#include "reader/report/findings.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/table/view.h"
#include "reader/topics/account/account.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_CAUSED 0.05 /* Of the wall time. */
#define LEAST_NAMED 0.25  /* Of what the main culprit at the same path has caused. */
#define MOST_OF 0.7

enum {
    MOST_CAUSES = 100,
    MOST_FINDINGS = 3,
    CAUSES_SHOWN = 5,
    LONGEST_PATH = 3,
};

struct cause {
    const char *ranks;
    const char *threads; /* NULL for waiting in MPI. */
    text_list path;
    int64_t caused_ns;
    int64_t estimated;
    double stake_ns;
    uint32_t row; /* Of the tree. */
    uint32_t site;
};

/* One rank's or one thread's part in a cause. */
struct share {
    uint32_t row;
    uint32_t rank;
    uint32_t thread; /* Or NONE. */
    uint32_t site;
    double ns;
    double stake_ns;
};

typedef ARRAY(struct share) share_list;

#define CAUSE(field) .at = offsetof(struct cause, field)

static GETTER(get_kind) {
    return cell_text(((const struct cause *)at->record)->threads ? "openmp" : "mpi");
}

static const char *label(const struct cursor *at) {
    const struct cause *cause = at->record;
    return cause->path.count ? path_joined(at->table->schema->arena, cause->path, LONGEST_PATH, 0)
                             : NOT_SEEN;
}

static column_list columns(struct arena *arena) {
    struct column all[] = {
        {"kind", NULL, UNIT_TEXT, "Whether ranks waited, or threads", .flags = IDENTIFIES,
         .get = get_kind},
        {"ranks", "ranks", UNIT_TEXT, "The ranks that were waited for", CAUSE(ranks), RANGES},
        {"threads", "threads", UNIT_TEXT, "The threads of their teams that were", CAUSE(threads),
         RANGES | OPTIONAL},
        {"path", NULL, UNIT_PATH, "The code that they were running", CAUSE(path), IDENTIFIES},
        {"caused_ns", "others waited", UNIT_TIME, "The waiting that it caused", CAUSE(caused_ns),
         ADDS, .estimate_at = offsetof(struct cause, estimated)},
        {"estimated", NULL, UNIT_FLAG, "Whether that is an estimate, as it always is",
         CAUSE(estimated)},
    };
    return COLUMNS(arena, all);
}

static const struct schema schema = TABLE(
    "wait_causes", "cause", "The code that ranks and threads waited for", columns, struct cause,
    .sort = "caused_ns", .total = "caused_ns", .unique = true, .most = MOST_CAUSES,
    .json = "wait_causes", .title = "cause of waiting", .shown = CAUSES_SHOWN, .label = label);

static void plan(struct report *report, void *state) {
    ((struct causes *)state)->table = report_add(report, &schema);
}

static int by_path(const void *left, const void *right) {
    const struct share *a = left;
    const struct share *b = right;
    return (a->thread == NONE) != (b->thread == NONE) ? COMPARE(a->thread, b->thread)
           : a->row != b->row                         ? COMPARE(a->row, b->row)
                                                      : COMPARE(a->rank, b->rank);
}

static int by_value(const void *left, const void *right) {
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static const char *list_of(struct arena *arena, index_list numbers) {
    rank_ranges ranges = {0};
    if (numbers.count)
        qsort(numbers.items, numbers.count, sizeof *numbers.items, by_value);
    FOR_EACH (number, numbers)
        ranges_add(arena, &ranges, *number, *number);
    const char *text = numbers.count ? ranges_list(arena, &ranges) : NULL;
    arena_free(ranges.items);
    arena_free(numbers.items);
    return text;
}

static void add_cause(struct report *report, struct table *table, const struct table *tree,
                      const struct share *shares, size_t count) {
    const struct share *largest = shares;
    for (size_t i = 0; i < count; i++)
        largest = shares[i].ns > largest->ns ? &shares[i] : largest;
    index_list ranks = {0};
    index_list threads = {0};
    double ns = 0;
    struct cause cause = {.estimated = true, .row = shares->row, largest->site};
    for (const struct share *share = shares; share < shares + count; share++) {
        if (share->ns < LEAST_NAMED * largest->ns)
            continue;
        ns += share->ns;
        cause.stake_ns += share->stake_ns;
        *ARRAY_PUSH(report->arena, ranks) = share->rank;
        if (share->thread != NONE)
            *ARRAY_PUSH(report->arena, threads) = share->thread;
    }
    cause.ranks = list_of(report->arena, ranks);
    cause.threads = list_of(report->arena, threads);
    cause.caused_ns = whole_number(ns);
    if (ns < LEAST_CAUSED * (double)report->profile->wall_ns)
        return;
    cause.path = table_path(tree, cause.row);
    table_add(table, 0, NONE, &cause);
    struct cause *all = table_record(table, 0);
    all->caused_ns = capped_sum(all->caused_ns, cause.caused_ns);
}

static share_list shares_of(struct report *report, const struct account *account,
                            struct sites *sites) {
    share_list shares = {0};
    double ranks = MAX(report->profile->ranks, 1);
    culprit_list culprits = culprits_find(report->arena, sites);
    FOR_EACH (culprit, culprits) {
        row_times rows = work_blame(&account->work, account->tree, culprit->rank, culprit->late_ns,
                                    culprit->caused_ns);
        FOR_EACH (row, rows)
            *ARRAY_PUSH(report->arena, shares) = (struct share){
                row->row, culprit->rank, NONE, culprit->site, row->ns, row->ns / ranks};
        arena_free(rows.items);
    }
    arena_free(culprits.items);
    FOR_EACH (own, account->work.barrier_causes)
        *ARRAY_PUSH(report->arena, shares) =
            (struct share){own->row, own->rank, own->thread, .ns = own->caused_ns,
                           own->caused_ns / own->team / ranks};
    if (shares.count)
        qsort(shares.items, shares.count, sizeof *shares.items, by_path);
    return shares;
}

static uint64_t key_of(const char *call, const char *function) {
    return hash_word(hash_text(call, strlen(call))) ^ hash_text(function, strlen(function));
}

/* Of all the sites of one call in one function. */
struct caller_sum {
    double total_ns;
    double wait_ns;
    double io_ns;
    double main_ns; /* The part that waited for `awaited`. */
    const char *awaited;
};

static bool is_same(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static const char *mostly_of(struct arena *arena, const struct caller_sum *sum, const char *call) {
    if (sum->io_ns > sum->total_ns / 2)
        return "MPI-IO";
    if (sum->wait_ns < sum->total_ns / 2)
        return patterns_match(MPI_LIFE_CALLS, call) ? NULL : "MPI transfer";
    return sum->awaited && sum->main_ns > MOST_OF * sum->wait_ns && strlen(sum->awaited) < 8
               ? arena_format(arena, "waiting for %s", ranges_named(arena, "rank", sum->awaited))
               : "waiting in MPI";
}

static void annotate_tree(struct arena *arena, const struct table *tree,
                          const struct table *sites) {
    struct caller_sum *sums = arena_alloc(arena, sites->rows.count, sizeof *sums);
    struct map by_caller = {0};
    struct view view = view_of(sites, false);
    FOR_EACH (line, view.lines) {
        const struct call_site *site = table_record(sites, line->row);
        uint64_t key = key_of(sites->schema->names->items[sites->rows.items[line->row].name],
                              site->function ? site->function : "");
        if (map_get(&by_caller, key) == NONE)
            map_put(arena, &by_caller, key, line->row);
        struct caller_sum *sum = &sums[map_get(&by_caller, key)];
        sum->total_ns += (double)site->total_ns;
        sum->wait_ns += (double)site->wait_ns;
        sum->io_ns += (double)site->io_ns;
        sum->awaited = sum->awaited ? sum->awaited : site->waits_for;
        sum->main_ns += is_same(sum->awaited, site->waits_for) ? (double)site->wait_ns : 0;
    }
    for (uint32_t row = 1; row < tree->rows.count; row++) {
        uint32_t index = NONE;
        /* Regions and constructs may stand between the call and its caller. */
        for (uint32_t above = tree->rows.items[row].parent;
             branch_at(tree, row)->kind == BRANCH_MPI && above && index == NONE;
             above = tree->rows.items[above].parent)
            index = map_get(&by_caller, key_of(table_label(tree, row), table_label(tree, above)));
        if (index != NONE)
            branch_at(tree, row)->in_mpi = mostly_of(arena, &sums[index], table_label(tree, row));
    }
    view_free(&view);
    map_free(&by_caller);
    arena_free(sums);
}

static void finish(struct report *report, void *state) {
    struct causes *causes = state;
    struct account *account = report_state(report, &account_topic);
    struct sites *sites = report_state(report, &sites_topic);
    const struct call_site *all = table_record(sites->table, 0);
    if (!report->profile->folder)
        return;
    share_list shares = shares_of(report, account, sites);
    for (size_t first = 0, end = 0; first < shares.count; first = end) {
        while (end < shares.count && shares.items[end].row == shares.items[first].row &&
               (shares.items[end].thread == NONE) == (shares.items[first].thread == NONE))
            end++;
        add_cause(report, causes->table, account->tree, shares.items + first, end - first);
    }
    arena_free(shares.items);
    causes->table->estimates = true;
    causes->table->present = all->wait_ns != ABSENT;
    if (all->wait_ns == ABSENT || all->total_ns <= 0)
        return;
    account->mpi_waiting = (double)all->wait_ns / (double)all->total_ns;
    annotate_tree(report->arena, account->tree, sites->table);
}

static bool find_one(struct report *report, const struct cause *cause, double stake_ns) {
    struct arena *arena = report->arena;
    const struct table *tree = ((struct account *)report_state(report, &account_topic))->tree;
    const struct table *sites = ((struct sites *)report_state(report, &sites_topic))->table;
    /* A slow start must not leave uneven ranks with only the finding that names no cause. */
    double run_ns = (double)(report->uneven_run_ns && !cause->threads ? report->uneven_run_ns
                                                                      : report->profile->wall_ns);
    struct finding finding = {"slow_rank", stake_ns,   LEAST_SHARE * run_ns, true,
                              tree,        cause->row, .ranks = cause->ranks};
    const char *ranks = ranges_named(arena, "rank", cause->ranks);
    if (!cause->threads)
        return report_find(report, finding, "Other ranks wait for %s while %s in %s%s%s", ranks,
                           ranks[4] == 's' ? "they are" : "it is", row_shown(tree, cause->row),
                           cause->site ? "; they wait longest in " : "",
                           cause->site ? site_shown(sites, cause->site) : "");
    const char *threads = ranges_named(arena, "thread", cause->threads);
    finding.kind = "idle_threads";
    return report_find(
        report, finding, "Other threads wait at an OpenMP barrier for %s%s%s while %s in %s",
        threads, report->profile->ranks > 1 ? " of " : "", report->profile->ranks > 1 ? ranks : "",
        threads[6] == 's' ? "they are" : "it is", row_shown(tree, cause->row));
}

/* The same culprits get one finding, which names the largest of their paths. */
static void find(struct report *report, void *state) {
    struct causes *causes = state;
    table_trim(causes->table);
    struct view view = view_of(causes->table, false);
    size_t found = 0;
    FOR_EACH (line, view.lines) {
        const struct cause *cause = table_record(causes->table, line->row);
        double stake_ns = 0;
        bool is_first = true;
        FOR_EACH (other_line, view.lines) {
            const struct cause *other = table_record(causes->table, other_line->row);
            if (is_same(cause->ranks, other->ranks) && is_same(cause->threads, other->threads)) {
                stake_ns += other->stake_ns;
                is_first &= other_line >= line;
            }
        }
        if (is_first && cause->row && found < MOST_FINDINGS && find_one(report, cause, stake_ns)) {
            *(cause->threads ? &causes->explains_threads : &causes->explains_ranks) = true;
            found++;
        }
    }
    view_free(&view);
}

static void describe(struct report *report, void *state) {
    struct table *table = ((struct causes *)state)->table;
    if (report->is_overview)
        table->schema->shown = 0;
    if (report->profile->ranks == 1)
        schema_column(table->schema, "ranks")->title = NULL;
}

const struct topic causes_topic =
    TOPIC(sizeof(struct causes), plan, .finish = finish, find, describe);
