/* Finds the rank that each wait was for. One that was late only because it was waiting for a
 * message itself passes the blame on to that message's sender. */
#include "reader/profile/absent.h"
#include "reader/topics/account/blame.h"
#include "reader/topics/causes/causes.h"

#include <stdlib.h>

#define LEAST_WAITING_PART 0.3 /* Of a site's time. Less is the jitter of its transfers. */
#define LEAST_PASSED 0.05
#define LEAST_NAMED 0.3 /* Of what a site waits for its main culprit. */

struct suspect {
    struct culprit culprit;
    double waited_ns;
    uint32_t awaited;  /* The one that it waited for longest in messages, or NONE, */
    double awaited_ns; /* and for how long. */
    double site_ns;
    double direct_ns; /* What others have waited for it, */
    double passed_ns; /* and the part of that in which it was waiting too. */
    uint32_t heirs;   /* Those that have yet to pass blame on to it. */
};

struct site_blame {
    uint32_t row;
    uint32_t rank;
    double ns;
};

struct inquiry {
    struct arena *arena;
    struct sites *sites;
    struct map by_rank;
    ARRAY(struct suspect) suspects;
    struct map pairs; /* Into `pair_ns`, by the waiting rank and its peer. */
    ARRAY(double) pair_ns;
    ARRAY(struct site_blame) blames;
};

static struct suspect *suspect_of(const struct inquiry *q, uint64_t rank) {
    uint32_t index = map_get(&q->by_rank, rank);
    return index == NONE ? NULL : &q->suspects.items[index];
}

static bool is_notable(const struct inquiry *q, const struct site_wait *wait) {
    const struct call_site *site = table_record(q->sites->table, wait->row);
    return (double)site->wait_ns >= LEAST_WAITING_PART * (double)site->total_ns;
}

static bool has_peer(const struct inquiry *q, const struct site_wait *wait) {
    return wait->awaits != AWAITS_COLLECTIVE && wait->partner != wait->rank &&
           suspect_of(q, wait->partner);
}

static double *pair_of(struct inquiry *q, const struct site_wait *wait) {
    uint64_t key = (uint64_t)wait->rank << 32 | wait->partner;
    uint32_t index = map_get(&q->pairs, key);
    if (index == NONE) {
        map_put(q->arena, &q->pairs, key, index = (uint32_t)q->pair_ns.count);
        *ARRAY_PUSH(q->arena, q->pair_ns) = 0;
    }
    return &q->pair_ns.items[index];
}

static void survey(struct inquiry *q) {
    FOR_EACH (wait, q->sites->waits) {
        if (suspect_of(q, wait->rank))
            continue;
        map_put(q->arena, &q->by_rank, wait->rank, (uint32_t)q->suspects.count);
        *ARRAY_PUSH(q->arena, q->suspects) =
            (struct suspect){{.rank = wait->rank}, .awaited = NONE};
    }
    FOR_EACH (wait, q->sites->waits) {
        struct suspect *own = suspect_of(q, wait->rank);
        own->waited_ns += wait->ns;
        double ns = has_peer(q, wait) ? *pair_of(q, wait) += wait->ns : 0;
        if (ns > own->awaited_ns) {
            own->awaited_ns = ns;
            own->awaited = (uint32_t)wait->partner;
        }
    }
}

struct claim {
    uint32_t row;
    double ns;
    uint32_t by;      /* The rank that waited, or NONE for several. */
    double each_ns;   /* What each of them waited for this rank, */
    double waited_ns; /* and in all. */
};

/* A rank that has waited less than those that wait for it has had more work. */
static void blame(struct inquiry *q, struct suspect *late, struct claim claim) {
    if (!(claim.ns > 0))
        return;
    double own = MAX(claim.waited_ns - late->waited_ns, 0) / claim.each_ns;
    double passed = late->awaited == claim.by ? 0 : MIN(1 - own, late->awaited_ns / claim.each_ns);
    late->direct_ns += claim.ns;
    late->passed_ns += MAX(passed, 0) * claim.ns;
    late->culprit.late_ns = MAX(late->culprit.late_ns, claim.each_ns);
    if (claim.ns > late->site_ns) {
        late->site_ns = claim.ns;
        late->culprit.site = claim.row;
    }
    *ARRAY_PUSH(q->arena, q->blames) = (struct site_blame){claim.row, late->culprit.rank, claim.ns};
}

/* The waits are in the order of their ranks, which may repeat. */
static void blame_group(struct inquiry *q, const struct site_wait *waits, size_t count) {
    ARRAY(struct attendee) attendees = {0};
    index_list ranks = {0};
    const struct site_wait *longest = waits;
    double waited_ns = 0;
    for (const struct site_wait *wait = waits; wait < waits + count; wait++) {
        if (wait == waits || wait->rank != wait[-1].rank) {
            *ARRAY_PUSH(q->arena, attendees) = (struct attendee){0};
            *ARRAY_PUSH(q->arena, ranks) = wait->rank;
            waited_ns += suspect_of(q, wait->rank)->waited_ns;
        }
        struct attendee *own = &attendees.items[attendees.count - 1];
        own->wait_ns += wait->ns;
        own->can_be_last |= wait->was_quick;
        longest = wait->ns > longest->ns ? wait : longest;
    }
    blame_attendees(attendees.items, attendees.count);
    double others = (double)ranks.count - 1;
    for (size_t i = 0; others > 0 && i < ranks.count; i++) {
        struct suspect *late = suspect_of(q, ranks.items[i]);
        double ns = attendees.items[i].caused_ns;
        blame(q, late,
              (struct claim){longest->row, ns, NONE, ns / others,
                             (waited_ns - late->waited_ns) / others});
    }
    arena_free(attendees.items);
    arena_free(ranks.items);
}

static int by_site(const void *left, const void *right) {
    const struct site_wait *a = left;
    const struct site_wait *b = right;
    return a->partner != b->partner ? COMPARE(a->partner, b->partner)
           : a->row != b->row       ? COMPARE(a->row, b->row)
                                    : COMPARE(a->rank, b->rank);
}

static int by_rank(const void *left, const void *right) {
    return COMPARE(((const struct site_wait *)left)->rank, ((const struct site_wait *)right)->rank);
}

static size_t count_ranks(struct arena *arena, const struct site_wait *waits, size_t count) {
    struct map ranks = {0};
    for (size_t i = 0; i < count; i++)
        map_put(arena, &ranks, waits[i].rank, 0);
    count = ranks.count;
    map_free(&ranks);
    return count;
}

/* The members may call one collective from different places. Those sites are taken together. */
static void blame_communicator(struct inquiry *q, const struct site_wait *waits, size_t count) {
    size_t members = count_ranks(q->arena, waits, count);
    ARRAY(struct site_wait) rest = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && waits[end].row == waits[first].row)
            end++;
        if (count_ranks(q->arena, waits + first, end - first) == members)
            blame_group(q, waits + first, end - first);
        else
            for (size_t i = first; i < end; i++)
                *ARRAY_PUSH(q->arena, rest) = waits[i];
    }
    if (rest.count) {
        qsort(rest.items, rest.count, sizeof *rest.items, by_rank);
        blame_group(q, rest.items, rest.count);
    }
    arena_free(rest.items);
}

/* A wait for an unknown peer is taken for a meeting of all the ranks. */
static void blame_all(struct inquiry *q) {
    ARRAY(struct site_wait) collectives = {0};
    ARRAY(struct site_wait) unknown = {0};
    FOR_EACH (suspect, q->suspects)
        *ARRAY_PUSH(q->arena, unknown) =
            (struct site_wait){suspect->culprit.rank, .was_quick = true};
    FOR_EACH (wait, q->sites->waits) {
        struct site_wait own = *wait;
        own.ns = is_notable(q, wait) ? wait->ns : 0;
        if (wait->awaits == AWAITS_COLLECTIVE)
            *ARRAY_PUSH(q->arena, collectives) = own;
        else if (has_peer(q, wait))
            blame(q, suspect_of(q, wait->partner),
                  (struct claim){wait->row, own.ns, wait->rank, *pair_of(q, wait),
                                 suspect_of(q, wait->rank)->waited_ns});
        else if (wait->partner == NONE)
            *ARRAY_PUSH(q->arena, unknown) = own;
    }
    if (unknown.count)
        qsort(unknown.items, unknown.count, sizeof *unknown.items, by_rank);
    blame_group(q, unknown.items, unknown.count);
    struct site_wait *waits = collectives.items;
    if (waits)
        qsort(waits, collectives.count, sizeof *waits, by_site);
    for (size_t first = 0, end = 0; first < collectives.count; first = end) {
        while (end < collectives.count && waits[end].partner == waits[first].partner)
            end++;
        blame_communicator(q, waits + first, end - first);
    }
    arena_free(waits);
    arena_free(unknown.items);
}

static struct suspect *heir_of(const struct inquiry *q, const struct suspect *suspect) {
    return suspect->passed_ns > LEAST_PASSED * suspect->direct_ns ? suspect_of(q, suspect->awaited)
                                                                  : NULL;
}

/* From the ends of the chains. Ranks that wait for each other in a ring keep their blame. */
static void pass_on(struct inquiry *q) {
    FOR_EACH (suspect, q->suspects) {
        suspect->culprit.caused_ns = suspect->direct_ns;
        if (heir_of(q, suspect))
            heir_of(q, suspect)->heirs++;
    }
    FOR_EACH (start, q->suspects) {
        for (struct suspect *at = start, *heir; !at->heirs && (heir = heir_of(q, at)); at = heir) {
            double ns = at->culprit.caused_ns * at->passed_ns / at->direct_ns;
            at->culprit.caused_ns -= ns;
            at->passed_ns = 0;
            heir->culprit.caused_ns += ns;
            heir->heirs--;
        }
    }
}

static int by_row(const void *left, const void *right) {
    const struct site_blame *a = left;
    const struct site_blame *b = right;
    return a->row != b->row ? COMPARE(a->row, b->row) : COMPARE(a->rank, b->rank);
}

static void name_at_sites(struct inquiry *q) {
    struct site_blame *blames = q->blames.items;
    size_t count = 0;
    if (blames)
        qsort(blames, q->blames.count, sizeof *blames, by_row);
    FOR_EACH (more, q->blames) {
        if (count && by_row(more, &blames[count - 1]) == 0)
            blames[count - 1].ns += more->ns;
        else
            blames[count++] = *more;
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        double most_ns = 0;
        for (; end < count && blames[end].row == blames[first].row; end++)
            most_ns = MAX(most_ns, blames[end].ns);
        rank_ranges ranks = {0};
        for (size_t i = first; i < end; i++)
            if (blames[i].ns >= LEAST_NAMED * most_ns)
                ranges_add(q->arena, &ranks, blames[i].rank, blames[i].rank);
        struct call_site *site = table_record(q->sites->table, blames[first].row);
        site->waits_for = ranges_list(q->arena, &ranks);
        arena_free(ranks.items);
    }
}

culprit_list culprits_find(struct arena *arena, struct sites *sites) {
    struct inquiry q = {arena, .sites = sites};
    culprit_list found = {0};
    if (!sites->waits.count)
        return found;
    survey(&q);
    blame_all(&q);
    pass_on(&q);
    name_at_sites(&q);
    FOR_EACH (suspect, q.suspects)
        if (suspect->culprit.caused_ns > 0)
            *ARRAY_PUSH(arena, found) = suspect->culprit;
    map_free(&q.by_rank);
    map_free(&q.pairs);
    arena_free(q.suspects.items);
    arena_free(q.pair_ns.items);
    arena_free(q.blames.items);
    return found;
}
