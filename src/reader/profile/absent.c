#include "reader/profile/absent.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_SHOWN = 12
};

void ranges_add(struct arena *arena, rank_ranges *ranges, uint32_t first, uint32_t last) {
    if (ranges->count && first <= ranges->items[ranges->count - 1].last + 1)
        ranges->items[ranges->count - 1].last = last;
    else
        *ARRAY_PUSH(arena, *ranges) = (struct rank_range){first, last};
}

bool ranges_single(const rank_ranges *ranges) {
    return ranges->count == 1 && ranges->items->first == ranges->items->last;
}

static const char *sentence_of(struct arena *arena, const char *noun, const rank_ranges *ranges) {
    const char *text = arena_format(arena, "%s%s", noun, ranges_single(ranges) ? "" : "s");
    uint64_t more = 0;
    for (size_t i = 0; i < ranges->count; i++) {
        struct rank_range range = ranges->items[i];
        if (i >= MOST_SHOWN) {
            more += range.last - range.first + 1;
            continue;
        }
        const char *before = i + 1 < ranges->count ? ", " : " and ";
        text = arena_format(arena, "%s%s%u", text, i ? before : " ", range.first);
        if (range.last > range.first)
            text = arena_format(arena, "%s-%u", text, range.last);
    }
    return more ? arena_format(arena, "%s and %llu more", text, (unsigned long long)more) : text;
}

const char *ranges_text(struct arena *arena, const rank_ranges *ranges) {
    return sentence_of(arena, "rank", ranges);
}

const char *ranges_list(struct arena *arena, const rank_ranges *ranges) {
    char *text = arena_alloc(arena, ranges->count + 1, sizeof "4294967295-4294967295");
    char *end = text;
    FOR_EACH (range, *ranges) {
        end += sprintf(end, "%s%u", end > text ? "," : "", range->first);
        if (range->last > range->first)
            end += sprintf(end, "-%u", range->last);
    }
    return text;
}

const char *ranges_named(struct arena *arena, const char *noun, const char *list) {
    rank_ranges ranges = {0};
    for (char *at = (char *)list; *at; at += *at == ',') {
        uint32_t first = (uint32_t)strtoul(at, &at, 10);
        ranges_add(arena, &ranges, first, *at == '-' ? (uint32_t)strtoul(at + 1, &at, 10) : first);
    }
    const char *text = sentence_of(arena, noun, &ranges);
    arena_free(ranges.items);
    return text;
}

void absent_find(struct profile *profile) {
    struct arena *arena = profile->arena;
    uint32_t next = 0;
    FOR_EACH (source, profile->sources) {
        if (!source->has_rank || source->rank >= profile->job_ranks)
            continue;
        if (source->rank > next)
            ranges_add(arena, &profile->missing_ranks, next, source->rank - 1);
        next = source->rank + 1;
    }
    if (next < profile->job_ranks)
        ranges_add(arena, &profile->missing_ranks, next, profile->job_ranks - 1);
    if (profile->launched && !profile->job_ranks && profile->run.ended.real_ns) {
        profile->complete = false;
        PROFILE_WARN(
            profile, "partial profile: %s",
            "a launcher ran, but no rank was recorded: if it started any, put takt inside it");
    }
    if (!profile->missing_ranks.count)
        return;
    profile->complete = false;
    PROFILE_WARN(profile,
                 "partial profile: %s of %u %s missing: not under takt, not started, or on a node "
                 "that cannot write to the profile's folder",
                 ranges_text(arena, &profile->missing_ranks), profile->job_ranks,
                 ranges_single(&profile->missing_ranks) ? "is" : "are");
}
