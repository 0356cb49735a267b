/* Says why threads waited for a CPU: a quota, their pinning, their number, or other processes. It
 * judges the thread that waited longest, with those that ran beside it. */
#include "reader/report/findings.h"
#include "reader/profile/absent.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/topics/placement/placement.h"

#define BUSY 0.25        /* Of the time that the judged thread ran, or wanted to. */
#define LEAST_OTHERS 0.3 /* CPUs. */

/* The threads that ran on one machine at one time. */
struct crowd {
    const struct placed_process *process; /* That of the judged thread, */
    const struct cpu_set *set;            /* and its CPUs. */
    double busy;                          /* How many threads were, on any CPUs, */
    double used;                          /* and how many CPUs' time all have had. */
    double rivals;                        /* The busy ones that may use no other CPUs, */
    double wanted;                        /* how many CPUs they could have kept busy, */
    double ready_ns;                      /* and how long they waited, on average. */
    rank_ranges ranks;                    /* Theirs. */
};

static double span_of(const struct placed_process *process) {
    return MAX(process->ended_ns - process->began_ns, 1);
}

static bool is_within(const struct cpu_set *inner, const struct cpu_set *outer) {
    for (size_t i = 0; i < COUNT_OF(inner->words); i++)
        if (inner->words[i] & ~outer->words[i])
            return false;
    return true;
}

static struct crowd crowd_of(struct arena *arena, const struct placement *placement,
                             const struct placed_thread *judged) {
    const struct placed_process *own = &placement->processes.items[judged->process];
    struct crowd crowd = {own, .set = &placement->sets.items[judged->allowed]};
    FOR_EACH (thread, placement->threads) {
        const struct placed_process *process = &placement->processes.items[thread->process];
        double shared_ns =
            MIN(process->ended_ns, own->ended_ns) - MAX(process->began_ns, own->began_ns);
        double part = process->boot == own->boot ? MAX(shared_ns, 0) / span_of(process) : 0;
        double wanted_ns = part * (thread->cpu_ns + thread->ready_ns);
        crowd.used += part * thread->cpu_ns / span_of(own);
        if (wanted_ns < BUSY * (judged->cpu_ns + judged->ready_ns) || part <= 0)
            continue;
        crowd.busy++;
        if (!is_within(&placement->sets.items[thread->allowed], crowd.set))
            continue;
        crowd.rivals++;
        crowd.wanted += wanted_ns / span_of(own);
        crowd.ready_ns += (part * thread->ready_ns - crowd.ready_ns) / crowd.rivals;
        ranges_add(arena, &crowd.ranks, process->rank, process->rank);
    }
    return crowd;
}

static struct finding finding_of(const struct report *report, const struct crowd *crowd,
                                 double stake_ns, double least_share) {
    double wall_ns = (double)report->profile->wall_ns;
    return (struct finding){"placement", MIN(stake_ns, wall_ns), MAX(least_share * wall_ns, 50e6),
                            .ranks = ranges_list(report->arena, &crowd->ranks),
                            PRECEDENCE_PLACEMENT};
}

static const char *who_of(const struct report *report, const struct crowd *crowd) {
    struct arena *arena = report->arena;
    const char *threads =
        arena_format(arena, "%s busy thread%s", COUNT(crowd->rivals), crowd->rivals > 1 ? "s" : "");
    if (report->profile->ranks == 1 || !crowd->ranks.count)
        return threads;
    return arena_format(arena, "%s of %s on %s", threads, ranges_text(arena, &crowd->ranks),
                        name_safe(arena, crowd->process->host));
}

static const char *fewer_of(const struct report *report, const struct placement *placement,
                            const struct crowd *crowd) {
    double ranks = 0;
    FOR_EACH (range, crowd->ranks)
        ranks += range->last - range->first + 1;
    const char *threads = placement->uses_openmp ? "lower OMP_NUM_THREADS" : "start fewer threads";
    return ranks <= 1 ? threads
           : crowd->rivals <= ranks
               ? "start fewer ranks on each node"
               : arena_format(report->arena, "%s, or start fewer ranks", threads);
}

static bool find_quota(struct report *report, const struct placement *placement,
                       const struct crowd *crowd) {
    const struct machine_record *machine = &crowd->process->machine;
    double quota = machine->quota / 1000.0;
    double cpus = MAX(MIN(crowd->busy, machine->available), 1);
    if (!machine->quota || quota >= cpus || machine->elapsed_ns <= 0)
        return false;
    double held_ns = (double)machine->throttled_ns / cpus * span_of(crowd->process) /
                     (double)machine->elapsed_ns;
    return report_find(report, finding_of(report, crowd, held_ns, LEAST_SHARE),
                       "The cgroup's quota of %.3g CPU%s holds back %s: raise the CPU limit of the "
                       "container or the job (cpu.max)%s%s",
                       quota, machine->quota == 1000 ? "" : "s", who_of(report, crowd),
                       crowd->busy > 1 ? ", or " : "",
                       crowd->busy > 1 ? fewer_of(report, placement, crowd) : "");
}

static const char *binding_of(const struct report *report, const struct placement *placement,
                              const struct crowd *crowd) {
    if (report->profile->job_ranks <= 1)
        return placement->uses_openmp ? "correct OMP_PLACES, OMP_PROC_BIND or taskset"
                                      : "correct taskset, or the program's own pinning";
    return ranges_single(&crowd->ranks)
               ? "give each rank a core for each thread, with mpirun --map-by slot:PE=N or srun "
                 "--cpus-per-task N"
               : "give each rank its own cores, with mpirun --bind-to core or srun "
                 "--cpu-bind=cores";
}

static void find_crowd(struct report *report, const struct placement *placement,
                       const struct crowd *crowd) {
    const struct machine_record *machine = &crowd->process->machine;
    double cpus = crowd->set->count;
    double all_used = (double)machine->busy_ns / (double)MAX(machine->elapsed_ns, 1);
    bool has_neighbours = all_used - crowd->used >= LEAST_OTHERS;
    bool has_idle = machine->elapsed_ns > 0 && machine->online - all_used >= 0.5;
    struct finding finding = finding_of(report, crowd, crowd->ready_ns, LEAST_SHARE);
    const char *who = who_of(report, crowd);
    if (crowd->rivals <= cpus || (has_neighbours && crowd->wanted < 0.9 * cpus)) {
        if (has_neighbours)
            report_find(report, finding_of(report, crowd, crowd->ready_ns, LEAST_WAITING),
                        "Other processes use %.1f of the machine's %u CPUs, and keep %s waiting: "
                        "stop them, or run on a node of your own, as with srun --exclusive",
                        all_used - crowd->used, machine->online, who);
    } else if (cpus < machine->available && (has_idle || crowd->busy <= machine->available)) {
        report_find(report, finding, "%s are pinned to %s, %s: %s", who,
                    ranges_named(report->arena, "CPU", crowd->set->text),
                    has_idle ? "while other CPUs are idle"
                             : arena_format(report->arena, "of %u that the job may use",
                                            machine->available),
                    binding_of(report, placement, crowd));
    } else {
        report_find(report, finding, "%s share %s CPU%s: %s", who, COUNT(cpus), cpus > 1 ? "s" : "",
                    fewer_of(report, placement, crowd));
    }
}

void placement_find(struct report *report, void *state) {
    const struct placement *placement = state;
    const struct placed_thread *judged = NULL;
    FOR_EACH (thread, placement->threads)
        judged = !judged || thread->ready_ns > judged->ready_ns ? thread : judged;
    if (!judged)
        return;
    struct crowd crowd = crowd_of(report->arena, placement, judged);
    if (!find_quota(report, placement, &crowd))
        find_crowd(report, placement, &crowd);
}
