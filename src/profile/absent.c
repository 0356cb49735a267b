#include "profile/absent.h"

enum {
    MOST_SHOWN = 12
};

void ranges_add(struct job *job, rank_ranges *ranges, uint32_t first, uint32_t last) {
    if (ranges->count && first <= ranges->items[ranges->count - 1].last + 1)
        ranges->items[ranges->count - 1].last = last;
    else
        *ARRAY_PUSH(job, *ranges) = (struct rank_range){first, last};
}

bool ranges_single(const rank_ranges *ranges) {
    return ranges->count == 1 && ranges->items->first == ranges->items->last;
}

const char *ranges_text(struct job *job, const rank_ranges *ranges) {
    const char *text = ranges_single(ranges) ? "rank" : "ranks";
    uint64_t more = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        struct rank_range range = ranges->items[i];
        if (i >= MOST_SHOWN) {
            more += range.last - range.first + 1;
            continue;
        }
        const char *before = i + 1 < ranges->count ? ", " : " and ";
        text = job_format(job, "%s%s%u", text, i ? before : " ", range.first);
        if (range.last > range.first)
            text = job_format(job, "%s-%u", text, range.last);
    }
    return more ? job_format(job, "%s and %llu more", text, (unsigned long long)more) : text;
}

void absent_find(struct profile *profile) {
    struct job *job = profile->job;
    uint32_t next = 0;
    FOR_EACH (source, profile->sources) {
        if (!source->has_rank || source->rank >= profile->job_ranks)
            continue;
        if (source->rank > next)
            ranges_add(job, &profile->missing_ranks, next, source->rank - 1);
        next = source->rank + 1;
    }
    if (next < profile->job_ranks)
        ranges_add(job, &profile->missing_ranks, next, profile->job_ranks - 1);
    if (!profile->missing_ranks.count)
        return;
    profile->complete = false;
    PROFILE_WARN(profile,
                 "partial profile: %s of %u %s missing: not under takt, not started, or on a node "
                 "that cannot write to the profile's folder",
                 ranges_text(job, &profile->missing_ranks), profile->job_ranks,
                 ranges_single(&profile->missing_ranks) ? "is" : "are");
}
