#include "profile/summary.h"

#include "base/system.h"
#include "profile/figures.h"

#include <inttypes.h>
#include <sys/wait.h>

/* A begin and an end cost about this many times their two clock readings. */
#define COST_OVER_CLOCK 1.2

static const struct {
    const char *key;
    const char *thing; /* The sentence is: count, thing, "was" or "were", outcome. */
    const char *outcome;
} incidents[INCIDENT_KINDS] = {
    [INCIDENT_MISSING_END] = {"missing_ends", "call", "closed by a mismatched end"},
    [INCIDENT_STRAY_END] = {"stray_ends", "end", "unmatched and ignored"},
    [INCIDENT_BAD_ARGUMENT] = {"bad_arguments", "argument", "invalid"},
    [INCIDENT_CLOCK] = {"clock_steps", "call",
                        "counted as taking no time, as the clock stepped back"},
    [INCIDENT_REENTRY] = {"reentrant_calls", "call",
                          "dropped for interrupting takt itself, as a signal handler can"},
    [INCIDENT_TOO_DEEP] = {"too_deep", "call", "counted at the deepest level"},
    [INCIDENT_TOO_MANY_PATHS] = {"too_many_paths", "call", "put in rows named (other)"},
    [INCIDENT_LONG_NAME] = {"long_names", "name", "shortened"},
    [INCIDENT_NO_SPACE] = {"no_space", "call", "dropped for lack of space"},
    [INCIDENT_NO_HISTOGRAM] = {"no_histogram", "call",
                               "left out of the percentiles for lack of space"},
    [INCIDENT_TRACE_DROPPED] = {"trace_dropped", "event", "dropped from the trace"},
    [INCIDENT_TOO_MANY_STACKS] = {"too_many_stacks", "sample", "put under (other)"},
    [INCIDENT_SAMPLE_DROPPED] = {"samples_dropped", "sample", "dropped for lack of space"},
    [INCIDENT_PHASE_OVERLAP] = {"phase_overlaps", "phase", "closed by the start of another"},
    [INCIDENT_TOO_MANY_PHASES] = {"too_many_phases", "phase",
                                  "counted but not listed, being past TAKT_MAX_PHASES"},
    [INCIDENT_GPU_DROPPED] = {"gpu_dropped", "GPU record", "dropped"},
    [INCIDENT_TASK_ORDER] = {"task_steps_out_of_order", "task step", "out of order"},
    [INCIDENT_TASK_UNKNOWN] = {"unknown_dependencies", "task id", "unknown in a dependency"},
    [INCIDENT_UNTRACKED] = {"untracked", "call",
                            "dropped, as over a million were open on one thread"},
};

const char *incident_key(enum incident kind) {
    return incidents[kind].key;
}

struct tally {
    const char *examples[INCIDENT_KINDS];
    size_t fates[3];
    int32_t first_pid[3];
    uint64_t open_calls;
    int64_t began_ns;
    int64_t ended_ns;
};

static void note_position(struct profile *profile, struct loaded *loaded,
                          const struct image_thread *thread, uint32_t innermost) {
    struct job *job = profile->job;
    const struct image_node *nodes = loaded->image->nodes.items;
    struct position position = {loaded->image->header.identity.pid, thread->tid,
                                .thread = job_format(job, "%s", thread->name)};
    position.path.count = nodes[innermost].depth;
    ARRAY_RESERVE(job, position.path, position.path.count);
    for (uint32_t at = innermost; at != NONE && nodes[at].depth; at = nodes[at].above)
        if (nodes[at].kind != NODE_LINK)
            position.path.items[nodes[at].depth - 1] = profile_name(profile, loaded, &nodes[at]);
    *ARRAY_PUSH(job, profile->positions) = position;
}

static void survey_thread(struct profile *profile, struct loaded *loaded,
                          const struct image_thread *thread, struct tally *tally) {
    const struct image *image = loaded->image;
    uint32_t innermost = NONE;
    uint64_t calls = 0;
    for (uint32_t at = thread->last_node; at != NONE; at = image->nodes.items[at].previous) {
        const struct image_node *node = &image->nodes.items[at];
        if (node->kind == NODE_ROOT || node->kind == NODE_LINK)
            continue;
        calls += node->calls;
        tally->open_calls += node->unfinished + (node->stamp < 0);
        if (node->stamp < 0 && innermost == NONE)
            innermost = at;
    }
    if (innermost != NONE)
        note_position(profile, loaded, thread, innermost);
    for (uint32_t at = thread->last_cell; at != NONE; at = image->cells.items[at].previous)
        texts_add(profile->job, &profile->counters,
                  image->names.items[image->cells.items[at].name].text);
    /* A thread with just its root, and no count, has only put spans on the timeline. */
    bool has_rows =
        thread->last_node != NONE && image->nodes.items[thread->last_node].previous != NONE;
    if (has_rows || thread->last_cell != NONE)
        profile->threads += thread->lives;
    profile->calls += calls;
    profile->cost_ns += (double)calls * (double)image->header.pair_cost / 256 *
                        loaded->ns_per_tick * COST_OVER_CLOCK;
}

static void survey(struct profile *profile, struct loaded *loaded, struct tally *tally) {
    struct job *job = profile->job;
    const struct process_header *header = &loaded->image->header;
    FOR_EACH (thread, loaded->image->threads)
        if (!thread->stale)
            survey_thread(profile, loaded, thread, tally);
    for (size_t i = 0; i < INCIDENT_KINDS; i++)
        profile->incidents[i] += header->incidents[i];
    FOR_EACH (warning, loaded->image->warnings) {
        if (warning->incident >= INCIDENT_KINDS)
            texts_add(job, &profile->warnings, warning->text);
        else if (!tally->examples[warning->incident])
            tally->examples[warning->incident] = job_format(job, "%s", warning->text);
    }
    if (header->full_errno)
        PROFILE_WARN(profile, "the profile could not grow: %s", error_text(header->full_errno));
    if (loaded->image->cut) {
        profile->complete = false;
        PROFILE_WARN(profile,
                     "'%s' is cut short at byte %" PRIu64 " of %" PRIu64
                     "; this is what came before",
                     job_quote(job, loaded->source->file), loaded->mapping->size, header->size);
    }
    if (!tally->fates[loaded->fate]++)
        tally->first_pid[loaded->fate] = header->identity.pid;
    if (!profile->command)
        profile->command = job_format(job, "%s", header->program);
    profile->samples += loaded->image->samples;
    profile->phases += loaded->image->phases.count;
    profile->traced |= header->traced != 0;
    profile->clock = MAX(profile->clock, header->clock);

    bool stopped = loaded->source->store && header->stopped_ticks;
    uint64_t began = loaded->source->store ? header->began_ticks : header->first.ticks;
    tally->began_ns = MIN(tally->began_ns, loaded_real_ns(loaded, began));
    tally->ended_ns = MAX(tally->ended_ns, loaded_real_ns(loaded, stopped ? header->stopped_ticks
                                                                          : loaded->end_ticks));
}

static void explain_fate(struct profile *profile, const struct tally *tally, enum fate fate) {
    size_t count = tally->fates[fate];
    if (!count)
        return;
    profile->complete = false;
    const char *who = count == 1 ? job_format(profile->job, "process %d", tally->first_pid[fate])
                                 : job_format(profile->job, "process %d and %zu more",
                                              tally->first_pid[fate], count - 1);
    if (fate == FATE_KILLED)
        PROFILE_WARN(
            profile,
            "partial profile: %s did not end normally; every call finished by then is here", who);
    else if (profile->folder)
        PROFILE_WARN(profile, "partial profile: %s %s still running", who,
                     count == 1 ? "is" : "are");
}

static void explain_run(struct profile *profile, struct tally *tally) {
    const struct run_header *run = &profile->run;
    if (*run->command)
        profile->command = run->command;
    if (!run->supervised)
        return;
    tally->began_ns = MIN(tally->began_ns, run->began.real_ns);
    if (run->ended.real_ns) {
        int64_t elapsed = capped_difference(run->ended.monotonic_ns, run->began.monotonic_ns);
        tally->ended_ns = MAX(tally->ended_ns, capped_sum(run->began.real_ns, elapsed));
    } else if (!tally->fates[FATE_RUNNING] && !tally->fates[FATE_KILLED]) {
        profile->complete = false;
        PROFILE_WARN(profile, "partial profile: the command %s",
                     identity_alive(&run->owner) ? "is still running" : "was not seen to end");
    }
    if (run->ended.real_ns && WIFSIGNALED(run->wait_status)) {
        profile->complete = false;
        PROFILE_WARN(profile, "partial profile: the command was killed by signal %d (%s)",
                     WTERMSIG(run->wait_status), strsignal(WTERMSIG(run->wait_status)));
        if (tally->fates[FATE_KILLED] == 1 && tally->first_pid[FATE_KILLED] == run->child_pid)
            tally->fates[FATE_KILLED] = 0;
    }
}

void profile_summarise(struct profile *profile) {
    struct tally tally = {.began_ns = INT64_MAX, .ended_ns = INT64_MIN};
    FOR_EACH (source, profile->sources) {
        profile->ranks += source == profile->sources.items || source->rank != source[-1].rank;
        struct loaded *loaded = profile_load(profile, source);
        if (loaded) {
            survey(profile, loaded, &tally);
            profile_unload(profile, loaded);
        }
    }
    profile->ranks = MAX(profile->ranks, 1);
    explain_run(profile, &tally);
    explain_fate(profile, &tally, FATE_KILLED);
    explain_fate(profile, &tally, FATE_RUNNING);
    profile->began_ns = tally.began_ns;
    profile->wall_ns = MAX(capped_difference(tally.ended_ns, tally.began_ns), 0);
    if (tally.open_calls && profile->complete)
        PROFILE_WARN(profile, "%" PRIu64 " %s still open when %s thread or process ended",
                     tally.open_calls, tally.open_calls == 1 ? "call was" : "calls were",
                     tally.open_calls == 1 ? "its" : "their");
    for (size_t i = 0; i < INCIDENT_KINDS; i++) {
        uint64_t count = profile->incidents[i];
        if (count)
            PROFILE_WARN(profile, "%" PRIu64 " %s%s %s%s%s", count, incidents[i].thing,
                         count == 1 ? " was" : "s were", incidents[i].outcome,
                         tally.examples[i] ? ": " : "", tally.examples[i] ? tally.examples[i] : "");
    }
}
