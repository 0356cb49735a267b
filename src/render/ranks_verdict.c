/* The first lines of a report on several ranks: which of them holds the others up, and where. */
#include "profile/balance.h"
#include "render/sections.h"
#include "render/units.h"
#include "render/view.h"

/* A rank is blamed when an even load would save this share of the time. */
#define WORTH_BLAMING 0.05
#define WORTH_NAMING 0.1

enum {
    LONGEST_PATH = 3,
    WIDEST_STEP = 32
};

static struct readable time_of(double ns) {
    return readable(ns / 1e9, UNIT_TIME, false);
}

static void put_against(FILE *stream, double most_ns, double avg_ns) {
    fprintf(stream, "%s against an average of %s\n", time_of(most_ns).text, time_of(avg_ns).text);
}

static double gap_of(struct excess excess) {
    return excess.self_ns - excess.self_avg_ns;
}

static void put_excess(struct report *report, const struct terminal *terminal,
                       struct excess excess) {
    const char **path = job_alloc(report->job, excess.row->depth, sizeof *path);
    view_path(report, excess.table, excess.row, path);
    terminal_put_path(terminal, path, excess.row->depth, LONGEST_PATH,
                      excess.row->depth > 1 ? WIDEST_STEP : 2 * WIDEST_STEP);
    terminal_paint(terminal, PAINT_NONE);
    fputs(": ", terminal->stream);
    put_against(terminal->stream, excess.self_ns, excess.self_avg_ns);
}

/* An excess that is small beside the rank's own would point away from the cause. */
static void put_causes(struct report *report, const struct terminal *terminal,
                       const struct rank *rank, double gap_ns) {
    struct excess region = excess_of(report->tables.items[0], report->metrics, rank);
    struct excess function = excess_of(report->samples->functions, report->metrics, rank);
    bool in_region = gap_of(region) > WORTH_NAMING * gap_ns;
    if (in_region) {
        fputs("its largest excess is in ", terminal->stream);
        put_excess(report, terminal, region);
    }
    if (gap_of(function) > WORTH_NAMING * gap_ns) {
        fputs(in_region ? "and by samples, in " : "by samples, its largest excess is in ",
              terminal->stream);
        put_excess(report, terminal, function);
    } else if (!in_region && report->profile->folder) {
        fprintf(terminal->stream, "takt report --rank %u shows what it did\n", rank->rank);
    }
}

static void judge_by_mpi(struct report *report, const struct terminal *terminal,
                         const struct balance *balance) {
    FILE *stream = terminal->stream;
    double most_ns = (double)rank_useful_ns(balance->busiest);
    double gap_ns = most_ns - balance->useful_avg_ns;
    bool blamed = gap_ns > WORTH_BLAMING * (double)balance->runtime_ns;
    terminal_paint(terminal, blamed ? PAINT_HOT : PAINT_BOLD);
    if (!blamed)
        fputs("no rank holds the others up", stream);
    else if (balance->rivals)
        fprintf(stream, "rank %u and %s more hold the others up", balance->busiest->rank,
                readable(balance->rivals, UNIT_COUNT, false).text);
    else
        fprintf(stream, "rank %u holds the others up", balance->busiest->rank);
    terminal_paint(terminal, PAINT_NONE);
    fputs(blamed ? ": outside MPI for " : ": outside MPI for at most ", stream);
    put_against(stream, most_ns, balance->useful_avg_ns);
    if (blamed)
        put_causes(report, terminal, balance->busiest, gap_ns);
    fprintf(stream, "load balance %s, communication efficiency %s; %s of the time is in MPI\n",
            readable(balance->load_balance, UNIT_PERCENT, false).text,
            readable(balance->comm_efficiency, UNIT_PERCENT, false).text,
            readable(balance->mpi_share, UNIT_PERCENT, false).text);
}

static void judge_by_rows(struct report *report, const struct terminal *terminal,
                          const struct table *table) {
    struct excess excess = excess_of(table, report->metrics, NULL);
    if (gap_of(excess) > WORTH_BLAMING * (double)table->region_time_ns / table->ranks) {
        terminal_paint(terminal, PAINT_BOLD);
        fprintf(terminal->stream, "rank %u is furthest above the others, in ", excess.rank);
        put_excess(report, terminal, excess);
    } else {
        fprintf(terminal->stream, "no rank stands out in any %s\n",
                table->of_samples ? "sampled function" : "region");
    }
}

void ranks_write_verdict(struct report *report, const struct terminal *terminal) {
    const struct table *table = report->tables.items[0];
    if (!report->across.count)
        return;
    if (report->profile->killed_ranks.count || report->profile->missing_ranks.count) {
        terminal_paint(terminal, PAINT_WARNING);
        fputs("some ranks did not finish, so this compares partial figures; see the warnings\n",
              terminal->stream);
        terminal_paint(terminal, PAINT_NONE);
    }
    struct balance balance = balance_of(&table->by_rank);
    if (balance.timed > 1 && !report->query.focus)
        judge_by_mpi(report, terminal, &balance);
    else if (table->rows.count > 1)
        judge_by_rows(report, terminal, table);
    else if (report->samples->functions->rows.count > 1)
        judge_by_rows(report, terminal, report->samples->functions);
    else
        return;
    fputc('\n', terminal->stream);
}
