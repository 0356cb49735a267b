/* The first lines of a report on several ranks: which of them holds the others up, and where. */
#include "profile/balance.h"
#include "render/sections.h"
#include "render/units.h"
#include "render/view.h"

/* A rank is blamed when an even load would save this share of the time. */
#define WORTH_BLAMING 0.05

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

static void put_excess(struct report *report, const struct terminal *terminal,
                       const struct balance *balance) {
    const char **path = job_alloc(report->job, balance->excess->depth, sizeof *path);
    view_path(report, report->tables.items[0], balance->excess, path);
    terminal_put_path(terminal, path, balance->excess->depth, LONGEST_PATH, WIDEST_STEP);
    terminal_paint(terminal, PAINT_NONE);
    fputs(": ", terminal->stream);
    put_against(terminal->stream, balance->excess_max_ns, balance->excess_avg_ns);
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
    /* A smaller excess would point away from the cause, which then lies outside the regions. */
    if (blamed && balance->excess &&
        balance->excess_max_ns - balance->excess_avg_ns >= gap_ns / 10) {
        fputs("its largest excess is in ", stream);
        put_excess(report, terminal, balance);
    } else if (blamed && report->profile->folder) {
        fprintf(stream, "takt report --rank %u shows what it did\n", balance->busiest->rank);
    }
    fprintf(stream, "load balance %s, communication efficiency %s; %s of the time is in MPI\n",
            readable(balance->load_balance, UNIT_PERCENT, false).text,
            readable(balance->comm_efficiency, UNIT_PERCENT, false).text,
            readable(balance->mpi_share, UNIT_PERCENT, false).text);
}

static void judge_by_regions(struct report *report, const struct terminal *terminal,
                             const struct balance *balance) {
    const struct table *table = report->tables.items[0];
    double gap_ns = balance->excess_max_ns - balance->excess_avg_ns;
    if (gap_ns > WORTH_BLAMING * (double)table->region_time_ns / table->ranks) {
        terminal_paint(terminal, PAINT_BOLD);
        fprintf(terminal->stream, "rank %u is furthest above the others, in ",
                balance->excess_rank);
        put_excess(report, terminal, balance);
    } else {
        fputs("no rank stands out in any region\n", terminal->stream);
    }
}

void ranks_write_verdict(struct report *report, const struct terminal *terminal) {
    const struct table *table = report->tables.items[0];
    if (!report->across.count)
        return;
    struct balance balance = balance_of(table, report->metrics);
    if (balance.timed > 1 && !report->query.focus)
        judge_by_mpi(report, terminal, &balance);
    else if (table->rows.count > 1)
        judge_by_regions(report, terminal, &balance);
    else
        return;
    fputc('\n', terminal->stream);
}
