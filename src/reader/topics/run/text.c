#include "reader/topics/run/text.h"

#include "reader/profile/estimates.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/topics/regions/regions.h"

enum {
    WIDEST_COMMAND = 160,
    MOST_POSITIONS = 16,
    LONGEST_PATH = 8,
    WIDEST_STEP = 48
};

static const char *counted(struct arena *arena, uint64_t count, uint64_t usual, const char *thing,
                           const char *plural) {
    return count > usual
               ? arena_format(arena, ", %s %s%s", COUNT(count), thing, count == 1 ? "" : plural)
               : "";
}

static const char *time_in_regions(const struct report *report, const struct figures *all) {
    const struct profile *profile = report->profile;
    bool estimated = all->total_error.estimates;
    if (all->total_ns <= 0 || !profile->wall_ns)
        return "";
    if (profile->ranks > 1)
        return arena_format(report->arena, "; %s in regions on the average rank",
                            ESTIMATE((double)all->total_ns / profile->ranks, UNIT_TIME, estimated));
    return arena_format(report->arena, "; %s in regions%s (%s of wall time)",
                        ESTIMATE(all->total_ns, UNIT_TIME, estimated),
                        profile->threads > 1 ? ", summed over threads" : "",
                        ESTIMATE(percent_of((double)all->total_ns, (double)profile->wall_ns),
                                 UNIT_PERCENT, estimated));
}

static const char *threads_text(const struct report *report) {
    const struct profile *profile = report->profile;
    struct arena *arena = report->arena;
    if (!report->thread_time_ns)
        return counted(arena, profile->threads, profile->ranks > 1 ? profile->ranks : 0, "thread",
                       "s");
    return arena_format(
        arena, "%s%s", counted(arena, (uint64_t)report->working_threads, 0, "working thread", "s"),
        report->idle_threads ? arena_format(arena, " and %s idle", COUNT(report->idle_threads))
                             : "");
}

static void add_heading(struct report *report, const struct figures *all) {
    const struct profile *profile = report->profile;
    struct arena *arena = report->arena;
    const char *command = name_safe(arena, profile->command ? profile->command : "");
    NOTE(arena, report->heading, PAINT_BOLD, "takt%s%s", profile->command ? ": " : "",
         shown_within(arena, command, WIDEST_COMMAND));
    NOTE(arena, report->heading, PAINT_NONE, "%s wall time%s%s%s%s%s", TIME(profile->wall_ns),
         report->query.is_stretch
             ? arena_format(arena, ", from %s to %s of the run",
                            TIME(report->query.stretch.from_ns), TIME(report->query.stretch.to_ns))
             : "",
         counted(arena, profile->ranks, 1, "rank", "s"),
         counted(arena, profile->processes, profile->ranks, "process", "es"), threads_text(report),
         report->thread_time_ns ? "" : time_in_regions(report, all));
    if (profile->ranks > 1 && (profile->killed_ranks.count || profile->missing_ranks.count))
        NOTE(arena, report->findings->heading, PAINT_WARNING,
             "some ranks did not finish, so this compares partial figures; see the warnings");
}

static void add_budget(struct report *report) {
    const struct profile *profile = report->profile;
    const struct budget_account *budget = &profile->budget;
    struct arena *arena = report->arena;
    if (!budget->share || !profile->calls)
        return;
    NOTE(arena, report->footer, PAINT_DIM, "overhead budget of %g%%: %s",
         (double)budget->share / 1e4,
         budget->untimed_calls ? arena_format(arena, "all calls were counted, and %s of them timed",
                                              COUNT(profile->calls - budget->untimed_calls))
                               : "every call was timed");
    if (budget_exceeded(budget))
        NOTE(arena, report->footer, PAINT_WARNING,
             "over budget: counting alone cost about %s, %.3g%% of its threads' time\n"
             "  mark fewer regions, or leave the most called instrumented functions out with "
             "--exclude",
             TIME(budget->counting_ns), budget_counting_share(budget));
}

/* The kernel's part in an interruption is more than a process can time. */
static void add_measured_cost(struct report *report) {
    const struct profile *profile = report->profile;
    struct arena *arena = report->arena;
    const char *sampler = "";
    if (profile->sampler_ns)
        sampler = arena_format(arena, "%s to take %s sample%s, besides their interrupts",
                               TIME(profile->sampler_ns), COUNT(profile->interruptions),
                               PLURAL(profile->interruptions));
    if (profile->sampler_ns || profile->watchers_ns)
        NOTE(arena, report->footer, PAINT_DIM, "takt's measured cost: %s%s%s%s", sampler,
             *sampler && profile->watchers_ns ? "; " : "",
             profile->watchers_ns ? TIME(profile->watchers_ns) : "",
             profile->watchers_ns ? " in the watcher" : "");
}

static void add_cost(struct report *report, const struct figures *all) {
    const struct profile *profile = report->profile;
    struct arena *arena = report->arena;
    const char *share = "";
    if (report->thread_time_ns)
        share =
            arena_format(arena, " (%.2f%%)",
                         MIN(percent_of(profile->cost_ns, (double)report->thread_time_ns), 100));
    else if (all->total_ns && !report->query.focus)
        share = arena_format(arena, " (%.2f%% of the time in regions)",
                             MIN(100 * profile->cost_ns / (double)all->total_ns, 100));
    uint64_t errors = profile->incidents[INCIDENT_CLOCK];
    if (profile->calls)
        NOTE(arena, report->footer, PAINT_DIM,
             "takt's own cost: about %s for %s call%s%s; %s timing error%s", TIME(profile->cost_ns),
             COUNT(profile->calls), PLURAL(profile->calls), share, COUNT(errors), PLURAL(errors));
    else if (!profile->has_regions && profile->folder && !profile->has_stacks)
        NOTE(arena, report->footer, PAINT_DIM,
             "No samples were taken. For regions, use TAKT_SCOPE or -finstrument-functions.");
    add_budget(report);
    add_measured_cost(report);
}

static void add_positions(struct report *report) {
    const struct profile *profile = report->profile;
    struct arena *arena = report->arena;
    for (size_t i = 0; i < MIN(profile->positions.count, MOST_POSITIONS); i++) {
        const struct position *at = &profile->positions.items[i];
        NOTE(arena, report->footer, PAINT_NONE, "%s was in %s",
             thread_shown(report, at->rank, at->thread, at->pid, at->tid),
             path_joined(arena, at->path, LONGEST_PATH, WIDEST_STEP));
    }
    if (profile->positions.count > MOST_POSITIONS)
        NOTE(arena, report->footer, PAINT_NONE,
             "and %zu more threads; --table open_at lists them all",
             profile->positions.count - MOST_POSITIONS);
}

void run_describe(struct report *report, void *state) {
    (void)state;
    const struct figures *all = &regions_of(report)->all;
    add_heading(report, all);
    if (!report->query.is_stretch)
        add_cost(report, all);
    add_positions(report);
}
