#include "reader/profile/coverage.h"

#include "base/capped.h"

enum {
    LEAST_MISSED_NS = 50000000,
    /* Whatever ends has used some time since its last sample. */
    PROCESS_ALLOWANCE_NS = 32000000,
    THREAD_ALLOWANCE_NS = 500000, /* Its start, its end and its first region take half of that. */
};

static int64_t total(int64_t user_ns, int64_t system_ns) {
    return capped_sum(MAX(user_ns, 0), MAX(system_ns, 0));
}

static int64_t beyond(int64_t time_ns, int64_t allowed_ns) {
    return MAX(capped_difference(time_ns, allowed_ns), 0);
}

void coverage_add(struct coverage_tally *tally, const struct process_header *header) {
    const struct coverage *coverage = &header->coverage;
    int64_t used_ns = total(header->sampling.user_ns, header->sampling.system_ns);
    int64_t seen_ns = header->sampling.whole_run ? MAX(coverage->seen_ns, 0) : used_ns;
    int64_t own_ns =
        beyond(capped_difference(used_ns, seen_ns),
               PROCESS_ALLOWANCE_NS + (int64_t)coverage->ended_threads * THREAD_ALLOWANCE_NS);
    tally->measured |= header->sampling.whole_run && coverage->kind;
    tally->seen_ns = capped_sum(tally->seen_ns, seen_ns);
    tally->missed_ns = coverage->kind == COVERAGE_OUTSIDE && !header->is_alone
                           ? capped_difference(tally->missed_ns, seen_ns)
                           : capped_sum(tally->missed_ns, own_ns);
}

void coverage_finish(struct profile *profile, const struct coverage_tally *tally) {
    int64_t cpu_ns = total(profile->cpu.user_ns, profile->cpu.system_ns);
    /* A report from inside the program does not have the watcher's samples. */
    profile->unsampled_ns =
        tally->measured && profile->folder ? beyond(cpu_ns, tally->seen_ns) : -1;
    if (MIN(tally->missed_ns, profile->unsampled_ns) < MAX(LEAST_MISSED_NS, cpu_ns / 10))
        return;
    profile->complete = false;
    PROFILE_WARN(profile,
                 "partial profile: %.2f s of CPU time, %.0f%% of the run's, has no samples, as "
                 "happens when threads start behind libc's back or a sandbox forbids sampling",
                 (double)profile->unsampled_ns / 1e9,
                 100 * (double)profile->unsampled_ns / (double)cpu_ns);
}
