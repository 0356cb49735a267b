/* A program that repeats its work has slowed down if one path takes a larger share while all the
 * rest goes on in the same proportions. Where the rest changes too, a new phase has begun. */
#include "reader/report/findings.h"
#include "reader/table/units.h"
#include "reader/topics/history/history.h"

#define LEAST_PATH 0.01 /* Shares of the threads' time. */
#define LEAST_REST 0.03
#define LEAST_FACTOR 1.2
#define LEAST_LIKENESS 0.8
#define LEAST_T_SQUARED 36
#define LEAST_STAKE 0.05
#define MOST_OF 0.7

enum {
    MOST_PATHS = 256,
    FEWEST_BINS = 6, /* On each side. */
};

struct series {
    uint32_t row;
    size_t parent;
    double own[HISTORY_BINS]; /* With that of the rows below that have no series. */
    double all[HISTORY_BINS];
};

struct search {
    const struct table *tree;
    size_t bins;
    ARRAY(struct series) paths; /* The first is the top, and each comes after its parent. */
};

struct change {
    size_t bin;    /* The first after it. */
    double before; /* The path's shares. */
    double after;
    double stake_ns;
    bool is_drift;
};

static void collect(struct arena *arena, struct search *search, const struct bins *bins) {
    const struct table *tree = search->tree;
    uint32_t *series_of = arena_alloc(arena, tree->rows.count, sizeof *series_of);
    ARRAY_PUSH(arena, search->paths)->row = 0;
    for (uint32_t row = 1; row < tree->rows.count; row++) {
        series_of[row] = series_of[tree->rows.items[row].parent];
        if (search->paths.count == MOST_PATHS ||
            (double)branch_at(tree, row)->states.total_ns <
                LEAST_PATH * (double)branch_at(tree, 0)->states.total_ns)
            continue;
        *ARRAY_PUSH(arena, search->paths) = (struct series){row, .parent = series_of[row]};
        series_of[row] = (uint32_t)search->paths.count - 1;
    }
    FOR_EACH (cell, bins->rows)
        search->paths.items[series_of[cell->row]].own[cell->bin] += cell->ns;
    for (size_t i = search->paths.count; i-- > 0;) {
        struct series *series = &search->paths.items[i];
        for (size_t bin = 0; bin < search->bins; bin++) {
            series->all[bin] += series->own[bin];
            search->paths.items[series->parent].all[bin] += i ? series->all[bin] : 0;
        }
    }
    arena_free(series_of);
}

static double sum_of(const double *values, size_t from, size_t to) {
    double sum = 0;
    while (from < to)
        sum += values[from++];
    return sum;
}

static bool is_under(const struct search *search, size_t path, size_t top) {
    while (path > top)
        path = search->paths.items[path].parent;
    return path == top;
}

/* Whether the time outside a path is divided alike before a bin and after it, and is not all
 * waiting for other threads. */
static bool rest_goes_on(const struct search *search, size_t top, size_t bin) {
    const struct series *paths = search->paths.items;
    double before = sum_of(paths->all, 0, bin) - sum_of(paths[top].all, 0, bin);
    double all_after = sum_of(paths->all, bin, search->bins);
    double after = all_after - sum_of(paths[top].all, bin, search->bins);
    double likeness = 0;
    double working = 0;
    for (size_t i = 0; i < search->paths.count && before > 0 && after > 0; i++) {
        const struct states *states = &branch_at(search->tree, paths[i].row)->states;
        double common = is_under(search, i, top)
                            ? 0
                            : MIN(sum_of(paths[i].own, 0, bin) / before,
                                  sum_of(paths[i].own, bin, search->bins) / after);
        likeness += common;
        working += states->ns[IN_USER] > states->total_ns / 2 ? common * after : 0;
    }
    return likeness >= LEAST_LIKENESS && working >= LEAST_REST * all_after;
}

/* Fits a step and a line to the path's share, by least squares. Returns zeros if neither stands out
 * from the noise. */
static struct change fit(const struct search *search, size_t path) {
    const double *totals = search->paths.items->all;
    double shares[HISTORY_BINS];
    double count = (double)search->bins;
    double sum = 0;
    double squares = 0;
    double moment = 0;
    for (size_t bin = 0; bin < search->bins; bin++) {
        shares[bin] = totals[bin] > 0 ? search->paths.items[path].all[bin] / totals[bin] : 0;
        sum += shares[bin];
        squares += shares[bin] * shares[bin];
        moment += shares[bin] * ((double)bin - (count - 1) / 2);
    }
    struct change best = {0};
    double explained = 0;
    for (size_t bin = FEWEST_BINS; bin + FEWEST_BINS <= search->bins; bin++) {
        double before = sum_of(shares, 0, bin) / (double)bin;
        double after = (sum - before * (double)bin) / (count - (double)bin);
        double gain =
            (after - before) * (after - before) * (double)bin * (count - (double)bin) / count;
        if (after > before && gain > explained) {
            explained = gain;
            best = (struct change){bin, before, .after = after};
        }
    }
    double slope = moment / (count * (count * count - 1) / 12);
    if (slope > 0 && slope * moment > explained) {
        explained = slope * moment;
        best = (struct change){search->bins / 2, MAX(sum / count - slope * count / 2, 0),
                               MIN(sum / count + slope * count / 2, 1), .is_drift = true};
    }
    double noise = (squares - sum * sum / count - explained) / (count - 2);
    if (!best.bin || explained < LEAST_T_SQUARED * noise ||
        1 - best.before < LEAST_FACTOR * (1 - best.after))
        return (struct change){0};
    /* At the earlier pace, the rest of the work would have needed only so many bins. */
    for (size_t bin = best.is_drift ? 0 : best.bin; bin < search->bins; bin++)
        best.stake_ns += 1 - (1 - shares[bin]) / (1 - best.before);
    return best;
}

void history_find_slowdown(struct report *report, const struct account *account) {
    const struct bins *bins = &account->bins;
    struct search search = {account->tree, .bins = bins->count - 1}; /* The last is not whole. */
    if (bins->count <= 2 * (size_t)FEWEST_BINS || !table_has_rows(account->tree))
        return;
    collect(report->arena, &search, bins);
    struct change best = {0};
    size_t found = 0;
    double most = 0;
    for (size_t path = 1; path < search.paths.count; path++) {
        struct change change = fit(&search, path);
        bool is_closer = found && is_under(&search, path, found);
        if (!change.bin || change.stake_ns <= (is_closer ? MOST_OF : 1) * most ||
            !(is_closer || rest_goes_on(&search, path, change.bin)))
            continue;
        most = MAX(most, change.stake_ns);
        best = change;
        found = path;
    }
    struct finding finding = {best.is_drift ? "drift" : "slowdown",
                              best.stake_ns * (double)bins->bin_ns,
                              LEAST_STAKE * (double)report->profile->wall_ns,
                              true,
                              account->tree,
                              search.paths.items[found].row,
                              .from_ns = best.is_drift ? 0 : bins_stretch(bins, best.bin).from_ns};
    report_find(
        report, finding, "The run slows down %s%s: %s grows from %.0f%% to %.0f%% of the time",
        best.is_drift ? "little by little" : "at ", best.is_drift ? "" : TIME(finding.from_ns),
        row_shown(account->tree, finding.row), 100 * best.before, 100 * best.after);
    arena_free(search.paths.items);
}
