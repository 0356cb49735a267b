#include "reader/profile/usage.h"

#include "base/capped.h"
#include "base/system.h"
#include "reader/profile/absent.h"

#include <inttypes.h>

enum {
    LEAST_UNSEEN_NS = 100000000,
    EXIT_NS = 1000000, /* What a process may use after it has last looked at its clock. */
};

/* A rank that has called exec, and has no later file so far. */
struct replaced_rank {
    const struct source *source;
};

static struct cpu_time checked(struct cpu_time time) {
    return (struct cpu_time){MAX(time.user_ns, 0), MAX(time.system_ns, 0)};
}

static struct cpu_time sum(struct cpu_time a, struct cpu_time b) {
    return (struct cpu_time){capped_sum(a.user_ns, b.user_ns),
                             capped_sum(a.system_ns, b.system_ns)};
}

static struct cpu_time difference(struct cpu_time a, struct cpu_time b) {
    return (struct cpu_time){capped_difference(a.user_ns, b.user_ns),
                             capped_difference(a.system_ns, b.system_ns)};
}

static int64_t total(struct cpu_time time) {
    return capped_sum(time.user_ns, time.system_ns);
}

static struct cpu_time account_of(const struct process_header *header) {
    return checked((struct cpu_time){header->sampling.user_ns, header->sampling.system_ns});
}

struct cpu_time usage_known(const struct image *image) {
    struct cpu_time account = account_of(&image->header);
    struct cpu_time used = checked(image->header.used);
    return total(used) > total(account) ? used : account;
}

static void follow_rank(struct arena *arena, struct usage *usage, const struct loaded *loaded) {
    const struct process_header *header = &loaded->image->header;
    size_t count = usage->replaced_ranks.count;
    if (count &&
        identity_same(&usage->replaced_ranks.items[count - 1].source->identity, &header->identity))
        usage->replaced_ranks.count--;
    if (header->is_rank && header->state == PROCESS_REPLACED)
        ARRAY_PUSH(arena, usage->replaced_ranks)->source = loaded->source;
}

void usage_add(struct profile *profile, struct usage *usage, const struct loaded *loaded) {
    const struct image *image = loaded->image;
    const struct process_header *header = &image->header;
    const struct shared_totals *totals = &header->totals;
    struct cpu_time account = account_of(header);
    struct cpu_account *cpu = &profile->cpu;
    cpu->user_ns = capped_sum(cpu->user_ns, account.user_ns);
    cpu->system_ns = capped_sum(cpu->system_ns, account.system_ns);
    cpu->lived_ns = capped_sum(cpu->lived_ns, MAX(header->sampling.lived_ns, 0));
    profile->processes += MIN(totals->processes, UINT32_MAX) + !header->counted_elsewhere;
    profile_add_losses(profile, totals->lost, totals->first_lost_pid, totals->first_lost_errno);
    usage->whole_run |= header->sampling.whole_run;
    usage->ranked |= header->rank >= 0;
    usage->lived_ns = capped_sum(usage->lived_ns, MAX(totals->lived_ns, 0));
    follow_rank(profile->arena, usage, loaded);

    /* CPU time outlasts an exec, so the process's last program reports that of the earlier ones. */
    bool replaced = header->state == PROCESS_REPLACED;
    struct cpu_time own = usage_known(image);
    if (header->counted_elsewhere)
        own = replaced ? (struct cpu_time){0} : account;
    struct cpu_time others = checked(totals->used);
    usage->unsampled = sum(usage->unsampled, others);
    /* A reset is meant to forget the time before it. */
    if (header->sampling.whole_run && !header->generation && total(header->used))
        usage->unsampled = sum(usage->unsampled, difference(own, account));

    /* The figures of a process that was killed can be older than its latest samples. */
    int64_t sampled_ns = whole_number((double)image->samples * (double)header->sampling.period_ns);
    if (!replaced)
        own.user_ns = capped_sum(own.user_ns, MAX(capped_difference(sampled_ns, total(own)), 0));
    if (profile->job_ranks <= 1 || header->rank >= 0)
        usage->seen = sum(usage->seen, sum(own, others));
    if (header->is_rank && !replaced)
        usage->awaited = sum(usage->awaited, sum(checked(header->used), checked(header->children)));
}

void usage_add_outside(struct usage *usage, const struct process_header *header) {
    usage->outside_ns = capped_sum(usage->outside_ns, MAX(header->coverage.seen_ns, 0));
}

static void explain_losses(struct profile *profile) {
    const struct losses *losses = &profile->losses;
    if (!losses->count)
        return;
    profile->complete = false;
    const char *more =
        losses->count > 1 ? arena_format(profile->arena, " and %" PRIu64 " more", losses->count - 1)
                          : "";
    PROFILE_WARN(profile, "partial profile: process %d%s could not write to the profile: %s",
                 losses->first_pid, more, error_text(losses->first_errno));
}

#define UNRECORDABLE "is setuid, runs as another user, or has lost takt's variables"

static void explain_replaced_ranks(struct profile *profile, const struct usage *usage) {
    rank_ranges ranks = {0};
    FOR_EACH (replaced, usage->replaced_ranks)
        ranges_add(profile->arena, &ranks, replaced->source->rank, replaced->source->rank);
    if (!ranks.count)
        return;
    profile->complete = false;
    PROFILE_WARN(profile,
                 "partial profile: %s went on in a program that was not recorded, as happens to "
                 "one that " UNRECORDABLE,
                 ranges_text(profile->arena, &ranks));
}

/* The kernel frees a process's memory after its last reading. That can be a large part of its time
 * in the kernel, though never half of all its time. */
static void explain_unseen(struct profile *profile, struct cpu_time expected,
                           struct cpu_time seen) {
    struct cpu_time unseen = difference(expected, seen);
    int64_t exits_ns = (int64_t)MIN(profile->processes, UINT32_MAX) * EXIT_NS;
    int64_t all_ns = capped_difference(total(unseen), exits_ns);
    int64_t user_ns = capped_difference(unseen.user_ns, exits_ns);
    if (all_ns < LEAST_UNSEEN_NS ||
        (all_ns < total(expected) / 2 && MIN(user_ns, all_ns) < total(expected) / 10))
        return;
    profile->complete = false;
    PROFILE_WARN(profile,
                 "partial profile: %.2f s of CPU time, %.0f%% of the run's, was not seen, as "
                 "happens when a process is killed early, " UNRECORDABLE,
                 (double)total(unseen) / 1e9,
                 100 * (double)total(unseen) / (double)total(expected));
}

void usage_finish(struct profile *profile, struct usage *usage, const struct endings *endings) {
    FOR_EACH (victim, endings->victims) {
        profile->processes += !victim->source;
        struct cpu_time later = checked(difference(victim->used, victim->known));
        usage->seen = sum(usage->seen, later);
        if (usage->whole_run)
            usage->unsampled = sum(usage->unsampled, later);
    }
    profile->processes = MAX(profile->processes, profile->sources.count ? profile->ranks : 0);
    struct cpu_time unsampled = checked(usage->unsampled);
    struct cpu_account *cpu = &profile->cpu;
    /* A report from inside the program counts from when its recording began. */
    if (profile->folder) {
        cpu->user_ns = capped_sum(cpu->user_ns, unsampled.user_ns);
        cpu->system_ns = capped_sum(cpu->system_ns, unsampled.system_ns);
        cpu->lived_ns = capped_sum(cpu->lived_ns, MAX(usage->lived_ns, total(unsampled)));
    }
    /* A process that was sampled only from outside may never have noted its own time. */
    cpu->user_ns = MAX(cpu->user_ns, capped_difference(usage->outside_ns, cpu->system_ns));
    explain_losses(profile);
    explain_replaced_ranks(profile, usage);
    if (profile->sources.count && !usage->whole_run)
        return;
    struct cpu_time accounts = {cpu->user_ns, cpu->system_ns};
    struct cpu_time seen = total(accounts) > total(usage->seen) ? accounts : usage->seen;
    /* What takt run waits for includes a launcher inside it, and leaves out other nodes. */
    if (profile->job_ranks > 1)
        explain_unseen(profile, usage->awaited, seen);
    else if (!usage->ranked || profile->awaited.rank >= 0)
        explain_unseen(profile, checked(profile->awaited.used), seen);
}
