#include "reader/profile/summary.h"

#include "base/system.h"
#include "reader/profile/absent.h"
#include "reader/profile/coverage.h"
#include "reader/profile/estimates.h"
#include "reader/profile/usage.h"
#include "store/heap.h"
#include "store/history.h"
#include "store/lives.h"
#include "store/optional.h"
#include "store/sites.h"
#include "store/tasks.h"

#include <inttypes.h>
#include <sys/wait.h>

static const struct {
    const char *key;
    const char *thing; /* The sentence is: count, thing, "was" or "were", outcome. */
    const char *outcome;
    bool is_loss; /* Something is missing from the figures. */
} incidents[INCIDENT_KINDS] = {
    [INCIDENT_MISSING_END] = {"missing_ends", "call", "closed by a mismatched end", false},
    [INCIDENT_STRAY_END] = {"stray_ends", "end", "unmatched and ignored", false},
    [INCIDENT_BAD_ARGUMENT] = {"bad_arguments", "argument", "invalid", false},
    [INCIDENT_CLOCK] = {"clock_steps", "call",
                        "counted as taking no time, as the clock stepped back", false},
    [INCIDENT_REENTRY] = {"reentrant_calls", "call",
                          "dropped for interrupting takt itself, as a signal handler can", false},
    [INCIDENT_TOO_DEEP] = {"too_deep", "call", "counted at the deepest level", false},
    [INCIDENT_TOO_MANY_PATHS] = {"too_many_paths", "call", "put in rows named (other)", false},
    [INCIDENT_LONG_NAME] = {"long_names", "name", "shortened", false},
    [INCIDENT_NO_SPACE] = {"no_space", "call", "dropped for lack of space", true},
    [INCIDENT_NO_HISTOGRAM] = {"no_histogram", "call",
                               "left out of the percentiles for lack of space", false},
    [INCIDENT_TRACE_DROPPED] = {"trace_dropped", "event", "dropped from the trace", false},
    [INCIDENT_TOO_MANY_STACKS] = {"too_many_stacks", "sample", "put under (other)", false},
    [INCIDENT_SAMPLE_DROPPED] = {"samples_dropped", "sample", "dropped for lack of space", true},
    [INCIDENT_PHASE_OVERLAP] = {"phase_overlaps", "phase", "closed by the start of another", false},
    [INCIDENT_TOO_MANY_PHASES] = {"too_many_phases", "phase",
                                  "counted but not listed, being past TAKT_MAX_PHASES", false},
    [INCIDENT_GPU_DROPPED] = {"gpu_dropped", "GPU record", "dropped", true},
    [INCIDENT_GPU_UNSAMPLED] = {"gpu_unsampled", "kernel", "not sampled", false},
    [INCIDENT_TASK_ORDER] = {"task_steps_out_of_order", "task step", "out of order", false},
    [INCIDENT_TASK_UNKNOWN] = {"unknown_dependencies", "task id", "unknown in a dependency", false},
    [INCIDENT_UNTRACKED] = {"untracked", "call",
                            "dropped, as over a million were open on one thread", true},
};

const char *incident_key(enum incident kind) {
    return incidents[kind].key;
}

/* The processes that met one fate. */
struct group {
    size_t count;
    int32_t first_pid;
    bool all_ranked;
    bool copied; /* The data of one at least is a copy from before its end. */
    rank_ranges ranks;
};

/* The clocks of two machines need not agree, so each has a span of its own. */
struct machine {
    int64_t began_ns;
    int64_t ended_ns;
};

struct tally {
    const char *examples[INCIDENT_KINDS];
    struct group running;
    struct group killed;
    struct group unseen; /* On another machine, and either of the two. */
    uint64_t open_calls;
    uint64_t unfinished_tasks;
    struct endings endings;
    struct usage usage;
    struct coverage_tally coverage;
    struct map by_boot;
    ARRAY(struct machine) machines;
};

static void cover(struct arena *arena, struct tally *tally, uint64_t boot, int64_t began_ns,
                  int64_t ended_ns) {
    uint32_t index = map_get(&tally->by_boot, boot);
    if (index >= tally->machines.count) {
        map_put(arena, &tally->by_boot, boot, index = (uint32_t)tally->machines.count);
        *ARRAY_PUSH(arena, tally->machines) = (struct machine){INT64_MAX, INT64_MIN};
    }
    struct machine *machine = &tally->machines.items[index];
    machine->began_ns = MIN(machine->began_ns, began_ns);
    machine->ended_ns = MAX(machine->ended_ns, ended_ns);
}

/* `source` is NULL if the process has no file. */
static void add_to_group(struct profile *profile, struct group *group, int32_t pid,
                         const struct source *source) {
    if (!group->count++) {
        group->first_pid = pid;
        group->all_ranked = profile->job_ranks > 1;
    }
    bool has_rank = source && source->has_rank;
    group->all_ranked &= has_rank;
    if (has_rank)
        ranges_add(profile->arena, &group->ranks, source->rank, source->rank);
}

static struct victim victim_of(const struct loaded *loaded, uint64_t open_calls) {
    const struct process_header *header = &loaded->image->header;
    int64_t lived_ns =
        loaded_ns(loaded, (double)(int64_t)(loaded->end_ticks - header->first.ticks));
    return (struct victim){loaded->source,
                           header->identity.boot,
                           header->identity.pid,
                           header->group,
                           header->first.monotonic_ns,
                           capped_sum(header->first.monotonic_ns, lived_ns),
                           .stale = header->copied && !header->last_copy,
                           .open_calls = open_calls,
                           .known = usage_known(loaded->image)};
}

/* A worker that the program ended is no fault, unless some of its data went with it. */
static void note_victims(struct profile *profile, struct tally *tally) {
    endings_settle(profile->arena, &tally->endings);
    FOR_EACH (victim, tally->endings.victims) {
        const struct source *source = victim->source;
        if (victim->intended && !victim->stale) {
            tally->open_calls -= victim->open_calls;
            continue;
        }
        bool unseen = source && victim->boot != identity_boot() && !profile->run.ended.real_ns;
        struct group *group = unseen ? &tally->unseen : &tally->killed;
        add_to_group(profile, group, victim->pid, source);
        group->copied |= victim->stale;
        if (source && source->has_rank)
            ranges_add(profile->arena, &profile->killed_ranks, source->rank, source->rank);
    }
}

static void note_position(struct profile *profile, struct loaded *loaded,
                          const struct image_thread *thread, uint32_t innermost) {
    struct arena *arena = profile->arena;
    struct position position = {loaded->image->header.identity.pid, thread->tid,
                                .thread = arena_format(arena, "%s", thread->name),
                                .rank = loaded->source->rank};
    position.path = profile_path_names(profile, loaded, innermost);
    *ARRAY_PUSH(arena, profile->positions) = position;
}

static void survey_thread(struct profile *profile, struct loaded *loaded,
                          const struct image_thread *thread, struct tally *tally) {
    const struct image *image = loaded->image;
    uint32_t innermost = NONE;
    for (uint32_t at = thread->last_node; at != NONE; at = image->nodes.items[at].previous) {
        const struct image_node *node = &image->nodes.items[at];
        if (node->kind == NODE_ROOT || node->kind == NODE_LINK)
            continue;
        tally->open_calls += node->unfinished + (node->stamp < 0);
        bool has_run = node->calls || node->unfinished || node->stamp < 0;
        profile->has_regions |= has_run;
        const char *name = node->name == NONE ? "" : image->names.items[node->name].text;
        if (has_run && !profile->has_own_regions)
            profile->has_own_regions = loaded_call_kind(loaded, node) == CALL_PLAIN &&
                                       !name_is_openmp(name) && !name_is_cudas(name);
        if (node->stamp < 0 && innermost == NONE)
            innermost = at;
    }
    if (innermost != NONE)
        note_position(profile, loaded, thread, innermost);
    for (uint32_t at = thread->last_cell; at != NONE; at = image->cells.items[at].previous)
        texts_add(profile->arena, &profile->counters,
                  image->names.items[image->cells.items[at].name].text);
    /* A thread with just its root, and no count, has only put spans on the timeline. */
    bool has_rows =
        thread->last_node != NONE && image->nodes.items[thread->last_node].previous != NONE;
    if (has_rows || thread->last_cell != NONE)
        profile->threads += thread->lives;
    const struct process_header *header = &image->header;
    uint64_t ended = header->stopped_ticks ? header->stopped_ticks : loaded->end_ticks;
    uint64_t began = MAX(header->began_ticks, header->first.ticks);
    costs_add_thread(profile, loaded, thread, loaded_ns(loaded, (double)(int64_t)(ended - began)));
}

static uint64_t tasks_unfinished(const struct image *image) {
    uint64_t count = 0;
    FOR_EACH (optional, image->optionals) {
        struct task_stats_record record;
        if (optional->type != RECORD_TASK_STATS)
            continue;
        optional_copy(image, optional, &record, sizeof record);
        count += record.passed[STATE_WAITING] - record.passed[TASK_STATES];
    }
    return (int64_t)count < 0 ? 0 : count;
}

static void survey(struct profile *profile, struct loaded *loaded, struct tally *tally) {
    struct arena *arena = profile->arena;
    const struct process_header *header = &loaded->image->header;
    uint64_t open_before = tally->open_calls;
    FOR_EACH (thread, loaded->image->threads)
        if (!thread->stale)
            survey_thread(profile, loaded, thread, tally);
    for (size_t i = 0; i < INCIDENT_KINDS; i++)
        profile->incidents[i] += header->incidents[i];
    FOR_EACH (warning, loaded->image->warnings) {
        if (warning->incident >= INCIDENT_KINDS)
            texts_add(arena, &profile->warnings, warning->text);
        else if (!tally->examples[warning->incident])
            tally->examples[warning->incident] = arena_format(arena, "%s", warning->text);
    }
    if (header->interrupted && header->incidents[INCIDENT_REENTRY])
        profile->complete = false;
    if (header->full_errno) {
        profile->complete = false;
        PROFILE_WARN(profile, "the profile could not grow: %s", error_text(header->full_errno));
    }
    if (loaded->image->cut) {
        profile->complete = false;
        PROFILE_WARN(profile,
                     "'%s' is cut short at byte %" PRIu64 " of %" PRIu64
                     "; this is what came before",
                     arena_quote(arena, loaded->source->file), loaded->mapping->size, header->size);
    }
    FOR_EACH (module, loaded->image->modules)
        if (module->kind == MODULE_UNKNOWN_INTERPRETER)
            PROFILE_WARN(profile,
                         "'%s' is not CPython 3.9 to 3.14 as released, so its stacks have native "
                         "frames and no Python functions",
                         arena_quote(arena, module->path));
    profile->samples += loaded->image->samples;
    profile->period_ns = MAX(profile->period_ns, header->sampling.period_ns);
    profile->has_stacks |= loaded->image->samples || loaded->image->has_blocked_time;
    profile->sampler_ns = capped_sum(profile->sampler_ns, MAX(header->sampler_ns, 0));
    FOR_EACH (optional, loaded->image->optionals) {
        profile->has_account |= optional->type == RECORD_LIFE;
        profile->has_history |= optional->type == RECORD_HISTORY && profile->folder;
        profile->has_stacks |= optional->type == RECORD_HOLDER;
        profile->has_sites |= optional->type == RECORD_MPI_SITE;
    }
    profile->interruptions +=
        header->coverage.kind ? header->coverage.signals : loaded->image->samples;
    coverage_add(&tally->coverage, header);
    if (header->coverage.kind == COVERAGE_OUTSIDE && !header->is_alone) {
        usage_add_outside(&tally->usage, header);
        return;
    }
    if (loaded->fate != FATE_RUNNING)
        tally->unfinished_tasks += tasks_unfinished(loaded->image);
    if (loaded->fate == FATE_RUNNING)
        add_to_group(profile, &tally->running, header->identity.pid, loaded->source);
    if (loaded->fate == FATE_KILLED)
        *ARRAY_PUSH(arena, tally->endings.victims) =
            victim_of(loaded, tally->open_calls - open_before);
    if (!profile->command)
        profile->command = arena_format(arena, "%s", header->program);
    usage_add(profile, &tally->usage, loaded);
    endings_add_signals(arena, &tally->endings, loaded);
    profile->phases += loaded->image->phases.count;
    profile->budget.share = MAX(profile->budget.share, header->budget);
    profile->traced |= header->traced != 0;
    profile->clock = MAX(profile->clock, header->clock);

    bool stopped = loaded->source->store && header->stopped_ticks;
    uint64_t began = loaded->source->store ? header->began_ticks : header->first.ticks;
    cover(arena, tally, header->identity.boot, loaded_real_ns(loaded, began),
          loaded_real_ns(loaded, stopped ? header->stopped_ticks : loaded->end_ticks));
}

static void explain_fate(struct profile *profile, const struct group *group, const char *of_one,
                         const char *of_many, bool has_ended) {
    struct arena *arena = profile->arena;
    if (!group->count)
        return;
    profile->complete = false;
    const char *who = arena_format(arena, "process %d", group->first_pid);
    if (group->count > 1)
        who = arena_format(arena, "%s and %zu more", who, group->count - 1);
    if (group->all_ranked)
        who = ranges_text(arena, &group->ranks);
    else if (group->ranks.count && profile->job_ranks > 1)
        who = arena_format(arena, "%s, among them %s,", who, ranges_text(arena, &group->ranks));
    bool one = group->all_ranked ? ranges_single(&group->ranks) : group->count == 1;
    const char *kept = group->copied ? "; this is the data as it was last copied from the node"
                                     : "; every call finished by then is here";
    if (profile->folder)
        PROFILE_WARN(profile, "partial profile: %s %s%s", who, one ? of_one : of_many,
                     has_ended || group->copied ? kept : "");
}

static void explain_run(struct profile *profile, struct tally *tally) {
    const struct run_header *run = &profile->run;
    if (*run->command)
        profile->command = run->command;
    if (profile->folder && !run->supervised && !profile->sources.count && profile->complete) {
        profile->complete = false;
        PROFILE_WARN(profile, "partial profile: %s", "the program had not begun to record");
    }
    /* In a run that ranks made, the first and the last of them wrote these, perhaps far apart. */
    if (!run->supervised || !run->owner.pid)
        return;
    int64_t elapsed = capped_difference(run->ended.monotonic_ns, run->began.monotonic_ns);
    cover(profile->arena, tally, run->owner.boot, run->began.real_ns,
          run->ended.real_ns ? capped_sum(run->began.real_ns, elapsed) : INT64_MIN);
    if (!run->ended.real_ns && !tally->running.count && !tally->killed.count &&
        !tally->unseen.count) {
        profile->complete = false;
        PROFILE_WARN(profile, "partial profile: the command %s",
                     identity_alive(&run->owner) ? "is still running" : "was not seen to end");
    }
    if (run->ended.real_ns && WIFSIGNALED(run->wait_status)) {
        profile->complete = false;
        PROFILE_WARN(profile, "partial profile: the command was killed by signal %d (%s)",
                     WTERMSIG(run->wait_status), strsignal(WTERMSIG(run->wait_status)));
        if (tally->killed.count == 1 && tally->killed.first_pid == run->child_pid &&
            !tally->killed.copied)
            tally->killed.count = 0;
    }
}

void profile_summarise(struct profile *profile) {
    struct tally tally = {0};
    FOR_EACH (source, profile->sources) {
        profile->ranks += source == profile->sources.items || source->rank != source[-1].rank;
        struct loaded *loaded = profile_load(profile, source);
        if (loaded) {
            survey(profile, loaded, &tally);
            profile_unload(loaded);
        }
    }
    profile->ranks = MAX(profile->ranks, 1);
    note_victims(profile, &tally);
    explain_run(profile, &tally);
    explain_fate(profile, &tally.killed, "did not end normally", "did not end normally", true);
    explain_fate(profile, &tally.running, "is still running", "are still running", false);
    explain_fate(profile, &tally.unseen, "was killed, or is still running on another node",
                 "were killed, or are still running on other nodes", false);
    usage_finish(profile, &tally.usage, &tally.endings);
    coverage_finish(profile, &tally.coverage);
    profile->began_ns = INT64_MAX;
    FOR_EACH (machine, tally.machines) {
        profile->began_ns = MIN(profile->began_ns, machine->began_ns);
        profile->wall_ns =
            MAX(profile->wall_ns, capped_difference(machine->ended_ns, machine->began_ns));
    }
    if (tally.open_calls && profile->complete)
        PROFILE_WARN(profile, "%" PRIu64 " %s still open when %s thread or process ended",
                     tally.open_calls, tally.open_calls == 1 ? "call was" : "calls were",
                     tally.open_calls == 1 ? "its" : "their");
    if (tally.unfinished_tasks)
        PROFILE_WARN(profile, "%" PRIu64 " task%s never finished", tally.unfinished_tasks,
                     tally.unfinished_tasks == 1 ? "" : "s");
    for (size_t i = 0; i < INCIDENT_KINDS; i++) {
        uint64_t count = profile->incidents[i];
        if (count && incidents[i].is_loss)
            profile->complete = false;
        if (count)
            PROFILE_WARN(profile, "%" PRIu64 " %s%s %s%s%s", count, incidents[i].thing,
                         count == 1 ? " was" : "s were", incidents[i].outcome,
                         tally.examples[i] ? ": " : "", tally.examples[i] ? tally.examples[i] : "");
    }
}
