#include "reader/timeline/clocks.h"

#include "base/capped.h"
#include "base/hash.h"
#include "store/events.h"

static struct clock_line own_line(const struct profile *profile, const struct loaded *loaded) {
    const struct anchor *first = &loaded->image->header.first;
    return (struct clock_line){first->ticks, capped_difference(first->real_ns, profile->began_ns),
                               loaded->ns_per_tick};
}

int64_t clock_line_ns(const struct clock_line *line, uint64_t ticks) {
    return capped_sum(line->at_ns,
                      whole_number((double)(int64_t)(ticks - line->ticks) * line->ns_per_tick));
}

static uint32_t add_process(struct clocks *clocks, struct map *by_machine, struct profile *profile,
                            const struct loaded *loaded) {
    const struct process_header *header = &loaded->image->header;
    uint64_t key = hash_text(header->host, strlen(header->host)) +
                   hash_word(header->identity.boot + header->clock);
    uint32_t index = map_get(by_machine, key);
    if (index >= clocks->hosts.count) {
        index = (uint32_t)clocks->hosts.count;
        map_put(profile->arena, by_machine, key, index);
        *ARRAY_PUSH(profile->arena, clocks->hosts) =
            (struct host_clock){own_line(profile, loaded), header->first.ticks, 0};
    }
    struct host_clock *host = &clocks->hosts.items[index];
    uint64_t measured = header->recent[header->latest].ticks - header->first.ticks;
    if (measured > host->measured) {
        host->measured = measured;
        host->line = own_line(profile, loaded);
    }
    host->first_ticks = MIN(host->first_ticks, header->first.ticks);
    clocks->has_arrows |= (header->traced & TRACED_ARROWS) != 0;
    return index;
}

struct clocks clocks_read(struct profile *profile) {
    struct clocks clocks = {
        .host_of = arena_alloc(profile->arena, profile->sources.count, sizeof *clocks.host_of)};
    struct map by_machine = {0};
    for (size_t i = 0; i < profile->sources.count; i++) {
        struct loaded *loaded = profile_load(profile, &profile->sources.items[i]);
        clocks.host_of[i] = loaded ? add_process(&clocks, &by_machine, profile, loaded) : NONE;
        if (loaded)
            profile_unload(loaded);
    }
    map_free(&by_machine);
    return clocks;
}

void clocks_correct(struct host_clock *host, double shift_ns, double drift, double centre_ns) {
    struct clock_line *line = &host->line;
    line->at_ns =
        capped_sum(line->at_ns, whole_number(shift_ns + drift * ((double)line->at_ns - centre_ns)));
    line->ns_per_tick *= 1 + drift;
}

int64_t clocks_start(const struct clocks *clocks) {
    int64_t start_ns = INT64_MAX;
    FOR_EACH (host, clocks->hosts)
        start_ns = MIN(start_ns, clock_line_ns(&host->line, host->first_ticks));
    return start_ns;
}

void clocks_start_at(struct clocks *clocks, int64_t start_ns) {
    int64_t shift_ns = capped_difference(start_ns, clocks_start(clocks));
    FOR_EACH (host, clocks->hosts)
        host->line.at_ns = capped_sum(host->line.at_ns, shift_ns);
}

/* A process's own rate agrees with its report to the nanosecond. An arrow between two processes
 * needs them to agree with each other instead. */
struct clock_line clocks_line(const struct clocks *clocks, const struct profile *profile,
                              const struct loaded *loaded) {
    uint32_t host = clocks->host_of[loaded->source - profile->sources.items];
    return clocks->has_arrows && host != NONE ? clocks->hosts.items[host].line
                                              : own_line(profile, loaded);
}
