/* Compares the time that samples stand for with the CPU time that the kernel reports. Whatever has
 * kept a thread from being sampled, the difference shows it. */
#pragma once

#include "reader/profile/profile.h"

struct coverage_tally {
    bool measured;
    int64_t seen_ns; /* With the CPU time of processes that were not to be sampled all the time. */
    int64_t missed_ns; /* What is left of the rest, once the usual gaps are allowed for. */
};

void coverage_add(struct coverage_tally *tally, const struct process_header *header);

/* Sets the profile's `unsampled_ns`, and warns if that is much. Needs its CPU time. */
void coverage_finish(struct profile *profile, const struct coverage_tally *tally);
