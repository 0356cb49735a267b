/* Finds workers and threads that wait: for the critical path, for tasks, or at a barrier. */
#include "reader/report/findings.h"
#include "base/text.h"
#include "reader/table/units.h"
#include "reader/topics/causes/causes.h"
#include "reader/topics/regions/regions.h"
#include "reader/topics/tasks/tasks.h"

static bool find_idle_workers(struct report *report, const struct tasks *tasks) {
    const struct task_kind *all = table_record(tasks->kinds, 0);
    double workers = (double)tasks->workers->rows.count - 1;
    if (workers < 2 * (double)MAX(all->processes, 1))
        return false;
    double busy_ns = 0;
    double idle_ns = 0;
    FOR_RECORDS (const struct task_worker, worker, tasks->workers) {
        busy_ns += (double)worker->busy_ns / workers;
        idle_ns += (double)worker->idle_ns / workers;
    }
    double span_ns = (double)all->span_ns;
    double least_ns = MAX(LEAST_WAITING * span_ns, LEAST_SHARE * (double)report->profile->wall_ns);
    /* No schedule is shorter than the path, so that much of the idle time is its doing. */
    double forced_ns = MAX(MIN((double)all->critical_ns - busy_ns, idle_ns), 0);
    bool limited =
        report_find(report, (struct finding){"critical_path", forced_ns, .least_ns = least_ns},
                    "The critical path limits the tasks: it takes %s, while each of %s "
                    "workers has %s of work on average",
                    TIME(all->critical_ns), COUNT(workers), TIME(busy_ns));
    idle_ns -= limited ? forced_ns : 0;
    return report_find(
               report, (struct finding){"idle_workers", idle_ns, .least_ns = least_ns},
               "The %s workers are idle for %.0f%% of the %s from the first task to the last",
               COUNT(workers), percent_of(idle_ns, span_ns), TIME(span_ns)) ||
           limited;
}

static void find_barrier(struct report *report, const struct table *regions) {
    double run_ns = (double)report->profile->wall_ns;
    struct finding worst = {"idle_threads", 0, LEAST_WAITING * run_ns, .table = regions};
    for (uint32_t row = 1; row < regions->rows.count; row++) {
        const struct figures *figures = figures_at(regions, row);
        double wait_ns = (double)figures->self_ns / (double)MAX(figures->threads, 1);
        if (figures->threads > 1 && wait_ns > worst.at_stake_ns &&
            patterns_match("omp barrier*", table_label(regions, row))) {
            worst.at_stake_ns = wait_ns;
            worst.row = row;
            worst.estimated = figures->self_error.estimates;
        }
    }
    report_find(report, worst, "The %s threads wait for %s%.0f%% of the run in %s",
                COUNT(figures_at(regions, worst.row)->threads),
                worst.estimated ? ESTIMATE_MARK : "", percent_of(worst.at_stake_ns, run_ns),
                row_shown(regions, worst.row));
}

void tasks_find(struct report *report, void *state) {
    const struct causes *causes = report_state(report, &causes_topic);
    if (!find_idle_workers(report, state) && !causes->explains_threads)
        find_barrier(report, regions_of(report)->timed.table);
}
