/* Finds the rank that holds the others up, the row in which it does, and waiting in MPI. */
#include "reader/report/findings.h"
#include "base/text.h"
#include "reader/table/units.h"
#include "reader/topics/causes/causes.h"
#include "reader/topics/ranks/ranks.h"
#include "reader/topics/samples/samples.h"

#include <inttypes.h>

static double gap_of(struct excess excess) {
    return excess.self_ns - excess.self_avg_ns;
}

/* Unless `rank` is ABSENT, only the rows in which it is the slowest count. */
static struct excess excess_of(const struct report *report, const struct table *table,
                               int64_t rank) {
    const struct column *longest = schema_column(regions_of(report)->shown->schema, "self_max_ns");
    struct excess excess = {0};
    if (!longest)
        return excess;
    FOR_RECORDS (const struct timed, timed, table) {
        if (timed->figures.mpi_ns == timed->figures.total_ns)
            continue;
        const struct spread *self = &timed->reduced[longest->expression.steps.items->index];
        struct excess own = {(int64_t)self->max_rank, .self_ns = self->max * 1e9,
                             self->sum * 1e9 / (double)self->count,
                             timed->figures.self_error.estimates, table_row_of(table, timed)};
        if (self->max > self->min && (rank == ABSENT || own.rank == rank) &&
            gap_of(own) > gap_of(excess))
            excess = own;
    }
    return excess;
}

static bool find_uneven(struct report *report, const struct table *table, struct excess excess,
                        double at_stake_ns, double run_ns) {
    return report_find(report,
                       (struct finding){"uneven_region", at_stake_ns, LEAST_SHARE * run_ns,
                                        excess.estimated, table, .row = excess.row},
                       "Rank %" PRId64 " is the slowest in %s, with %s against an average of %s",
                       excess.rank, row_shown(table, excess.row),
                       ESTIMATE(excess.self_ns, UNIT_TIME, excess.estimated),
                       ESTIMATE(excess.self_avg_ns, UNIT_TIME, excess.estimated));
}

/* Returns the region that it names, if it found one. */
static uint32_t find_slow_rank(struct report *report, const struct ranks *ranks,
                               const struct table *const tables[2]) {
    struct arena *arena = report->arena;
    const struct balance *balance = table_record(ranks->balance, 0);
    double gap_ns = (double)balance->useful_max_ns - balance->useful_avg_ns;
    uint32_t rows[2];
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        /* An excess that is small beside the rank's own would point away from the cause. */
        const struct excess *excess = table_record(ranks->excesses[i], 0);
        rows[i] = gap_of(*excess) > gap_ns / 10 ? excess->row : 0;
    }
    const char *place = row_shown(tables[0], rows[0]);
    if (rows[1])
        place = arena_format(arena, "%s%sthe function %s", place,
                             rows[0] ? ", and by samples in " : "", row_shown(tables[1], rows[1]));
    bool found = report_find(
        report,
        (struct finding){"slow_rank", gap_ns, LEAST_SHARE * (double)balance->runtime_ns,
                         balance->estimated, tables[0], .row = rows[0],
                         balance->rivals ? NULL
                                         : arena_format(arena, "%" PRId64, balance->busiest)},
        "Rank %" PRId64 " %s the others up: it is outside MPI for %s against an average of %s%s%s",
        balance->busiest,
        balance->rivals ? arena_format(arena, "and %s more hold", COUNT(balance->rivals)) : "holds",
        ESTIMATE(balance->useful_max_ns, UNIT_TIME, balance->estimated),
        ESTIMATE(balance->useful_avg_ns, UNIT_TIME, balance->estimated),
        *place ? ", with its largest excess in " : "", place);
    return found ? rows[0] : 0;
}

static void find_wait(struct report *report, const struct table *regions,
                      const struct balance *balance, double wait_ns) {
    uint32_t longest = 0;
    for (uint32_t row = 1; row < regions->rows.count; row++)
        if (figures_are_mpi(figures_at(regions, row)) &&
            figures_at(regions, row)->self_ns > figures_at(regions, longest)->self_ns &&
            !patterns_match(MPI_LIFE_CALLS, table_label(regions, row)))
            longest = row;
    double runtime_ns = (double)balance->runtime_ns;
    report_find(report,
                (struct finding){"mpi_wait", wait_ns, LEAST_WAITING * runtime_ns,
                                 balance->estimated, regions, .row = longest},
                "Every rank is in MPI for at least %s%.0f%% of the run%s%s",
                balance->estimated ? ESTIMATE_MARK : "", percent_of(wait_ns, runtime_ns),
                longest ? "; the longest wait is in " : "", row_shown(regions, longest));
}

/* `most_ns` is the least that any rank is in MPI. */
static bool find_transfer(struct report *report, const struct balance *balance, double most_ns) {
    const struct table *sites = ((struct sites *)report_state(report, &sites_topic))->table;
    double all_ns = 0;
    double longest_ns = 0;
    uint32_t longest = 0;
    FOR_RECORDS (const struct call_site, site, sites) {
        uint32_t row = table_row_of(sites, site);
        if (site->wait_ns == ABSENT || patterns_match(MPI_LIFE_CALLS, table_label(sites, row)))
            continue;
        double ns = (double)(site->total_ns - site->io_ns - site->wait_ns) / (double)balance->ranks;
        all_ns += ns;
        longest = ns > longest_ns ? row : longest;
        longest_ns = MAX(longest_ns, ns);
    }
    double runtime_ns = (double)balance->runtime_ns;
    return all_ns > most_ns / 2 &&
           report_find(report,
                       (struct finding){"mpi_wait", MIN(all_ns, most_ns),
                                        LEAST_WAITING * runtime_ns, .estimated = true},
                       "MPI's transfers take " ESTIMATE_MARK
                       "%.0f%% of the run, besides any waiting, "
                       "and most in %s",
                       percent_of(all_ns, runtime_ns), site_shown(sites, longest));
}

void ranks_find(struct report *report, void *state) {
    const struct ranks *ranks = state;
    const struct samples *samples = report_state(report, &samples_topic);
    const struct balance *balance = table_record(ranks->balance, 0);
    const struct table *const tables[] = {regions_of(report)->timed.table,
                                          samples->functions.table};
    int64_t suspect = balance->ranks > 1 && !report->query.focus ? balance->busiest : ABSENT;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct excess *excess = table_record(ranks->excesses[i], 0);
        *excess = excess_of(report, tables[i], suspect);
        excess->path = table_path(tables[i], excess->row);
        ranks->excesses[i]->present = excess->row;
    }

    const struct table *rows = tables[!table_has_rows(tables[0])];
    struct excess excess = excess_of(report, rows, ABSENT);
    if (balance->ranks < 2) {
        find_uneven(report, rows, excess, gap_of(excess), (double)report->profile->wall_ns);
        return;
    }
    double wait_ns = (double)balance->runtime_ns - (double)balance->useful_max_ns;
    if (((const struct causes *)report_state(report, &causes_topic))->explains_ranks) {
        find_transfer(report, balance, wait_ns);
        return;
    }
    uint32_t explained = find_slow_rank(report, ranks, tables);
    /* Ranks that are slow by turns have even totals, and all of them wait. */
    double uneven_ns = MIN(gap_of(excess), wait_ns);
    if (explained != excess.row &&
        find_uneven(report, rows, excess, uneven_ns, (double)balance->runtime_ns))
        wait_ns -= uneven_ns;
    if (!find_transfer(report, balance, wait_ns))
        find_wait(report, tables[0], balance, wait_ns);
}
