/* Tells transfer from waiting. A call that does not wait is among the quickest of its kind, but a
 * rank that always waits has none, so other ranks' calls of that size set the measure.
 * docs/waiting.md gives the rules. */
#include "base/hash.h"
#include "reader/topics/sites/sites.h"

#define MOST_OF_QUICKEST 3
#define FASTEST_NS_PER_BYTE 0.01 /* A quicker call found its data moved already. */
#define FINALIZE_SLACK_NS 100e6

struct link {
    double latency_ns;
    double ns_per_byte;
};

/* A call that is no slower than these may always be a transfer. */
static const struct link within_host = {10e3, 0.25};
static const struct link between_hosts = {50e3, 1};
static const struct link slowest = {1e6, 20};

static double time_on(struct link link, const struct site_calls *calls) {
    return link.latency_ns + link.ns_per_byte * calls->moved / calls->calls;
}

static bool can_wait(const struct site_calls *calls) {
    return calls->awaits >= AWAITS_RECEIVER;
}

static bool has_quick_calls(const struct site_calls *calls) {
    return calls->quick_calls > 0 && calls->size_class != SIZE_POLL;
}

static uint64_t communicator_of(const struct loaded *loaded, const struct site_calls *calls) {
    return (uint64_t)loaded->source->first_rank << 32 | calls->partner;
}

static uint64_t class_key(const struct loaded *loaded, const struct site_calls *calls) {
    if (calls->awaits != AWAITS_COLLECTIVE)
        return calls->size_class;
    return hash_word(communicator_of(loaded, calls) + 1) ^
           ((uint64_t)calls->call << 8 | calls->size_class);
}

void transfers_add(struct arena *arena, struct sites *sites, const struct loaded *loaded,
                   site_calls_list list) {
    uint64_t boot = loaded->image->header.identity.boot;
    sites->has_several_hosts |= sites->boot && boot != sites->boot;
    sites->boot = boot;
    FOR_EACH (calls, list) {
        if (!can_wait(calls) || !has_quick_calls(calls))
            continue;
        struct transfer_class own = {calls->quick_ns / calls->quick_calls, loaded->source->rank};
        if (own.typical_ns < FASTEST_NS_PER_BYTE * calls->moved / calls->calls)
            continue;
        uint64_t key = class_key(loaded, calls);
        uint32_t index = map_get(&sites->classes_by_key, key);
        if (index == NONE) {
            map_put(arena, &sites->classes_by_key, key, index = (uint32_t)sites->classes.count);
            *ARRAY_PUSH(arena, sites->classes) = own;
        }
        struct transfer_class *class = &sites->classes.items[index];
        class->typical_ns = MIN(class->typical_ns, own.typical_ns);
        class->rank = class->rank == own.rank ? own.rank : NONE;
    }
}

/* Returns false if even the quickest of the calls have waited. */
static bool find_transfer(const struct sites *sites, const struct loaded *loaded,
                          const struct site_calls *calls, double *typical_ns) {
    *typical_ns = 0;
    if (!has_quick_calls(calls))
        return false;
    double own_ns = *typical_ns = calls->quick_ns / calls->quick_calls;
    uint32_t index = map_get(&sites->classes_by_key, class_key(loaded, calls));
    if (index == NONE)
        return true;
    const struct transfer_class *class = &sites->classes.items[index];
    double usual_ns = time_on(sites->has_several_hosts ? between_hosts : within_host, calls);
    double quickest_ns = class->typical_ns;
    if (calls->is_life) {
        usual_ns = quickest_ns + FINALIZE_SLACK_NS;
    } else if (calls->awaits != AWAITS_COLLECTIVE) {
        quickest_ns = quickest_ns > time_on(slowest, calls) ? usual_ns : quickest_ns;
    } else if (class->rank != NONE) { /* As for the root of a gather. */
        double steps = 32 - __builtin_clz(loaded->image->header.ranks | 1);
        quickest_ns = quickest_ns > steps * time_on(slowest, calls) ? usual_ns : quickest_ns;
    }
    if (own_ns <= MAX(MOST_OF_QUICKEST * quickest_ns, usual_ns))
        return true;
    *typical_ns = quickest_ns;
    return false;
}

static struct site_wait wait_of(const struct sites *sites, const struct loaded *loaded,
                                const struct site_calls *calls) {
    double typical_ns;
    bool was_quick = find_transfer(sites, loaded, calls, &typical_ns);
    uint64_t partner = calls->awaits == AWAITS_COLLECTIVE ? communicator_of(loaded, calls)
                       : (int32_t)calls->partner < 0
                           ? NONE
                           : (uint64_t)loaded->source->first_rank + calls->partner;
    return (struct site_wait){loaded->source->rank,
                              calls->row,
                              calls->awaits,
                              was_quick,
                              partner,
                              MAX(calls->total_ns - calls->calls * typical_ns, 0)};
}

static void add_wait(struct arena *arena, struct sites *sites, struct map *known,
                     struct site_wait wait) {
    const size_t rows[] = {0, wait.row};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct call_site *site = table_record(sites->table, rows[i]);
        int64_t ns = MIN(whole_number(wait.ns), site->total_ns - site->io_ns - site->wait_ns);
        site->wait_ns += MAX(ns, 0);
        site->waits_ns[wait.awaits] += MAX(ns, 0);
    }
    uint64_t key = hash_word(wait.partner + 1) ^ wait.row;
    uint32_t index = map_get(known, key);
    if (index == NONE) {
        map_put(arena, known, key, (uint32_t)sites->waits.count);
        *ARRAY_PUSH(arena, sites->waits) = wait;
    } else {
        sites->waits.items[index].ns += wait.ns;
        sites->waits.items[index].was_quick |= wait.was_quick;
    }
}

/* A rank that talks to thousands has only its larger waits kept by peer. */
static void add_waits(struct arena *arena, struct sites *sites, const struct loaded *loaded,
                      site_calls_list list) {
    double all_ns = 0;
    FOR_EACH (calls, list)
        all_ns += calls->total_ns;
    struct map known = {0};
    FOR_EACH (calls, list) {
        if (!can_wait(calls))
            continue;
        struct site_wait wait = wait_of(sites, loaded, calls);
        if (wait.awaits != AWAITS_COLLECTIVE && wait.ns < all_ns / 1000)
            wait.partner = NONE;
        add_wait(arena, sites, &known, wait);
    }
    map_free(&known);
}

void transfers_find_waits(struct report *report, struct sites *sites) {
    for (size_t row = 0; row < sites->table->rows.count; row++) {
        struct call_site *site = table_record(sites->table, row);
        site->wait_ns = 0;
        site->wait_estimated = true;
        memset(site->waits_ns, 0, sizeof site->waits_ns);
    }
    size_t known_rows = sites->table->rows.count;
    FOR_EACH (source, report->profile->sources) {
        struct loaded *loaded = source->is_watchers ? NULL : profile_load(report->profile, source);
        if (!loaded)
            continue;
        site_calls_list list = sites_read(report, sites->table, loaded, false);
        size_t kept = 0;
        FOR_EACH (calls, list) /* A running job may have reached new sites since. */
            if (calls->row < known_rows)
                list.items[kept++] = *calls;
        list.count = kept;
        add_waits(report->arena, sites, loaded, list);
        arena_free(list.items);
        profile_unload(loaded);
    }
}
