/* Says who waits for whom in a job that is stuck. The cause is the ranks that are awaited and wait
 * for nobody, or else collectives that do not match, or else a cycle of waits. */
#include "base/hash.h"
#include "reader/profile/absent.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/topics/now/now.h"
#include "store/optional.h"

#include <stdlib.h>
#include <string.h>

#define WAITING_NS 1000000000 /* A rank that came later than the others waits too, after this. */

enum {
    MOST_CLAUSES = 3,
    MOST_IN_CYCLE = 6,
};

/* The ranks that are in one collective, or that wait for the same message. */
struct group {
    const struct rank_now *first;
    uint32_t size; /* Of the communicator, or 0. */
    size_t count;
    int64_t ns; /* How long all have waited. */
    rank_ranges ranks;
    rank_ranges awaited;
    rank_ranges unlike;     /* Members that made another call in its place, */
    const char *other_call; /* and the first of those calls. */
    bool is_stuck;
    bool is_visited;
    bool is_shown;
};

struct hang {
    struct report *report;
    struct arena *arena;
    const struct now *now;
    int64_t stuck_ns;
    bool counts_finalize;
    struct map by_rank;
    uint32_t *groups_of; /* For each of the ranks, or NONE. */
    ARRAY(struct group) groups;
    struct map members_by_comm;
    ARRAY(index_list) members; /* Of each communicator, as places among the ranks. */
    const char *text;
};

#define FOR_NUMBERS(number, ranges)                                                                \
    FOR_EACH (range, ranges)                                                                       \
        for (uint64_t number = range->first; (number) <= range->last; (number)++)

static const struct rank_now *rank_of(const struct hang *h, uint64_t number) {
    uint32_t index = map_get(&h->by_rank, number);
    return index == NONE ? NULL : &h->now->ranks.items[index];
}

static struct group *group_of(const struct hang *h, uint64_t number) {
    uint32_t index = map_get(&h->by_rank, number);
    return index == NONE || h->groups_of[index] == NONE ? NULL
                                                        : &h->groups.items[h->groups_of[index]];
}

static bool can_wait(const struct rank_now *rank) {
    return rank->call.ns >= WAITING_NS && rank->call.partners->awaits >= AWAITS_RECEIVER;
}

static bool is_finalizing(const struct rank_now *rank) {
    return rank->call.ns && rank->call.site.kind == MPI_CALL_LIFE;
}

static const struct comm_now *comm_of(const struct hang *h, const struct rank_now *rank,
                                      uint32_t number) {
    for (size_t i = 0; i < rank->comm_count; i++)
        if (h->now->comms.items[rank->first_comm + i].comm == number)
            return &h->now->comms.items[rank->first_comm + i];
    return NULL;
}

static uint64_t comm_key(const struct rank_now *rank, uint32_t comm) {
    return (uint64_t)rank->source->first_rank << 32 | (comm == COMM_UNKNOWN ? COMM_WORLD : comm);
}

static void list_members(struct hang *h) {
    ARRAY_RESERVE(h->arena, h->members, 1);
    FOR_EACH (rank, h->now->ranks) {
        for (size_t i = 0; i < rank->comm_count; i++) {
            uint64_t key = comm_key(rank, h->now->comms.items[rank->first_comm + i].comm);
            uint32_t index = map_get(&h->members_by_comm, key);
            if (index == NONE) {
                map_put(h->arena, &h->members_by_comm, key, index = (uint32_t)h->members.count);
                *ARRAY_PUSH(h->arena, h->members) = (index_list){0};
            }
            *ARRAY_PUSH(h->arena, h->members.items[index]) = (uint32_t)(rank - h->now->ranks.items);
        }
    }
}

static void make_groups(struct hang *h) {
    struct map by_key = {0};
    FOR_EACH (rank, h->now->ranks) {
        size_t at = (size_t)(rank - h->now->ranks.items);
        const struct open_call *call = &rank->call;
        map_put(h->arena, &h->by_rank, rank->source->rank, (uint32_t)at);
        h->groups_of[at] = NONE;
        if (!can_wait(rank) || (is_finalizing(rank) && !h->counts_finalize))
            continue;
        uint64_t key = hash_word((uintptr_t)call->name + rank->source->first_rank) ^
                       hash_text((const char *)call->partners, sizeof call->partners);
        if ((h->groups_of[at] = map_get(&by_key, key)) == NONE) {
            map_put(h->arena, &by_key, key, h->groups_of[at] = (uint32_t)h->groups.count);
            const struct comm_now *comm = comm_of(h, rank, call->partners->comm);
            *ARRAY_PUSH(h->arena, h->groups) =
                (struct group){rank, comm ? comm->size : 0, .ns = call->ns};
        }
        struct group *group = &h->groups.items[h->groups_of[at]];
        group->count++;
        group->ns = MIN(group->ns, call->ns);
        group->is_stuck |= call->ns >= h->stuck_ns;
        ranges_add(h->arena, &group->ranks, rank->source->rank, rank->source->rank);
    }
    map_free(&by_key);
}

static void check_member(struct hang *h, struct group *group, const struct rank_now *member) {
    const struct mpi_partner *partner = group->first->call.partners;
    uint32_t number = member->source->rank;
    const struct comm_now *comm = comm_of(h, member, partner->comm);
    const struct comm_now *own = comm_of(h, group->first, partner->comm);
    if (partner->awaits != AWAITS_COLLECTIVE || !partner->tag || !comm || !own) {
        bool has_finalized = is_finalizing(group->first) && member->fate == FATE_ENDED;
        bool can_come = partner->awaits == AWAITS_COLLECTIVE || !group_of(h, number);
        if (group_of(h, number) != group && !has_finalized && can_come)
            ranges_add(h->arena, &group->awaited, number, number);
        return;
    }
    int32_t ahead = (int32_t)(comm->entered - partner->tag);
    uint32_t name = comm->names[partner->tag % RECENT_COLLECTIVES];
    uint32_t own_name = own->names[partner->tag % RECENT_COLLECTIVES];
    if (ahead < 0) {
        ranges_add(h->arena, &group->awaited, number, number);
    } else if (ahead < RECENT_COLLECTIVES && own->entered - partner->tag < RECENT_COLLECTIVES &&
               name != own_name && name != NONE && own_name != NONE) {
        ranges_add(h->arena, &group->unlike, number, number);
        group->other_call =
            group->other_call ? group->other_call : h->report->profile->names.items[name];
    }
}

static int by_value(const void *left, const void *right) {
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static rank_ranges ranges_of(struct arena *arena, index_list numbers) {
    rank_ranges ranges = {0};
    if (numbers.count)
        qsort(numbers.items, numbers.count, sizeof *numbers.items, by_value);
    FOR_EACH (number, numbers)
        ranges_add(arena, &ranges, *number, *number);
    arena_free(numbers.items);
    return ranges;
}

/* A wildcard waits for any member that is not waiting itself. */
static void find_awaited(struct hang *h, struct group *group) {
    const struct open_call *call = &group->first->call;
    index_list peers = {0};
    for (size_t i = 0; i < MIN(call->partner_count, MOST_PARTNERS); i++)
        if (call->partners[i].awaits != AWAITS_COLLECTIVE && call->partners[i].peer >= 0)
            *ARRAY_PUSH(h->arena, peers) = (uint32_t)call->partners[i].peer;
    if (peers.count) {
        group->awaited = ranges_of(h->arena, peers);
        return;
    }
    uint32_t index = map_get(&h->members_by_comm, comm_key(group->first, call->partners->comm));
    if (index != NONE)
        FOR_EACH (member, h->members.items[index])
            check_member(h, group, &h->now->ranks.items[*member]);
}

static void say(struct hang *h, const char *separator, const char *clause) {
    h->text = arena_format(h->arena, "%s%s%s", h->text, *h->text ? separator : "", clause);
}

static const char *plural(const rank_ranges *ranks, const char *of_one, const char *of_many) {
    return ranges_single(ranks) ? of_one : of_many;
}

static void say_group(struct hang *h, struct group *group) {
    if (group->is_shown)
        return;
    group->is_shown = true;
    say(h, "; ",
        arena_format(h->arena, "%s %s been in %s for %s", ranges_text(h->arena, &group->ranks),
                     plural(&group->ranks, "has", "have"),
                     call_shown(h->arena, &group->first->call, group->size),
                     duration_shown(h->arena, group->ns)));
}

static struct mpi_peer_record traffic_of(struct hang *h, const struct rank_now *rank,
                                         const struct rank_now *peer) {
    struct mpi_peer_record found = {0};
    struct loaded *loaded = profile_load(h->report->profile, rank->source);
    if (!loaded)
        return found;
    FOR_EACH (optional, loaded->image->optionals) {
        struct mpi_peer_record record;
        if (optional->type != RECORD_MPI_PEER)
            continue;
        optional_copy(loaded->image, optional, &record, sizeof record);
        if ((uint32_t)record.peer + rank->source->first_rank == peer->source->rank &&
            !loaded->image->header.generation)
            found = record;
    }
    profile_unload(loaded);
    return found;
}

/* A message that has been sent and does not match is most likely the one that is awaited. */
static void say_unmatched(struct hang *h, const struct group *group) {
    const struct mpi_partner *partner = group->first->call.partners;
    const struct rank_now *sender = rank_of(h, (uint32_t)partner->peer);
    if (partner->awaits != AWAITS_SENDER || !sender || group->first->call.partner_count != 1)
        return;
    struct mpi_peer_record out = traffic_of(h, sender, group->first);
    uint64_t received = traffic_of(h, group->first, sender).received.count;
    if (out.sent.count > received)
        say(h, "; ",
            arena_format(h->arena,
                         "rank %u has not received %s message%s that rank %u has sent it, the last "
                         "with tag %d",
                         group->first->source->rank, COUNT(out.sent.count - received),
                         PLURAL(out.sent.count - received), sender->source->rank, out.sent_tag));
}

static const char *whereabouts(const struct hang *h, const struct group *waiting,
                               const struct rank_now *rank, const rank_ranges *ranks) {
    const char *is = plural(ranks, "is", "are");
    if (!rank)
        return "left no data";
    if (rank->fate == FATE_ENDED)
        return plural(ranks, "has ended", "have ended");
    if (!rank->row)
        return arena_format(h->arena, "%s outside MPI", is);
    const char *stack = stack_shown(h->now->stacks, rank->row);
    return rank->fate == FATE_KILLED && rank->source->identity.boot == identity_boot() &&
                   waiting->first->fate == FATE_RUNNING
               ? arena_format(h->arena, "%s killed, %s", plural(ranks, "was", "were"), stack)
               : arena_format(h->arena, "%s %s", is, stack);
}

/* Those of the ranks that wait for nobody, and are where the first of them is. */
static void say_roots(struct hang *h, const struct group *group, rank_ranges roots) {
    const struct rank_now *first = rank_of(h, roots.items->first);
    rank_ranges alike = {0};
    size_t others = 0;
    FOR_NUMBERS(number, roots) {
        const struct rank_now *rank = rank_of(h, number);
        if (rank && first ? rank->row == first->row && rank->fate == first->fate : rank == first)
            ranges_add(h->arena, &alike, (uint32_t)number, (uint32_t)number);
        else
            others++;
    }
    bool is_collective = group->first->call.partners->awaits == AWAITS_COLLECTIVE;
    say(h, "; ",
        arena_format(h->arena, "%s%s %s%s", ranges_text(h->arena, &alike),
                     is_collective ? " never entered it, and" : "",
                     whereabouts(h, group, first, &alike),
                     others ? arena_format(h->arena, ", while %s more %s elsewhere", COUNT(others),
                                           others == 1 ? "is" : "are")
                            : ""));
}

static rank_ranges roots_of(const struct hang *h, const struct group *group) {
    rank_ranges roots = {0};
    FOR_NUMBERS(number, group->awaited)
    if (!group_of(h, number))
        ranges_add(h->arena, &roots, (uint32_t)number, (uint32_t)number);
    return roots;
}

static int by_count(const void *left, const void *right) {
    const struct group *a = *(struct group *const *)left;
    const struct group *b = *(struct group *const *)right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a, b);
}

typedef ARRAY(struct group *) group_list;

/* Lists the stuck groups, the largest first, and then those that they wait for. */
static group_list involved_groups(struct hang *h) {
    group_list list = {0};
    FOR_EACH (group, h->groups)
        if ((group->is_visited = group->is_stuck))
            *ARRAY_PUSH(h->arena, list) = group;
    if (list.count)
        qsort((void *)list.items, list.count, sizeof(struct group *), by_count);
    for (size_t i = 0; i < list.count; i++) {
        find_awaited(h, list.items[i]);
        FOR_NUMBERS(number, list.items[i]->awaited) {
            struct group *next = group_of(h, number);
            if (next && !next->is_visited) {
                next->is_visited = true;
                *ARRAY_PUSH(h->arena, list) = next;
            }
        }
    }
    return list;
}

static bool explain_by_mismatch(struct hang *h, group_list groups, index_list *culprits) {
    FOR_EACH (item, groups) {
        struct group *group = *item;
        if (!group->other_call)
            continue;
        h->text = "";
        say_group(h, group);
        h->text = arena_format(h->arena, "the collectives do not match: %s, but %s called %s there",
                               h->text, ranges_text(h->arena, &group->unlike),
                               name_safe(h->arena, group->other_call));
        size_t unlike = 0;
        FOR_NUMBERS(number, group->unlike) {
            *ARRAY_PUSH(h->arena, *culprits) = (uint32_t)number;
            unlike++;
        }
        /* The fewer are taken to be wrong. */
        culprits->count = unlike > group->count ? 0 : culprits->count;
        FOR_NUMBERS(number, group->ranks)
        if (unlike >= group->count)
            *ARRAY_PUSH(h->arena, *culprits) = (uint32_t)number;
        return true;
    }
    return false;
}

static bool explain_by_roots(struct hang *h, group_list groups, index_list *culprits) {
    size_t clauses = 0;
    struct map known = {0};
    say_group(h, *groups.items);
    FOR_EACH (group, groups) {
        rank_ranges roots = roots_of(h, *group);
        size_t before = culprits->count;
        FOR_NUMBERS(number, roots) {
            if (map_get(&known, number) == NONE)
                *ARRAY_PUSH(h->arena, *culprits) = (uint32_t)number;
            map_put(h->arena, &known, number, 0);
        }
        if (culprits->count > before && clauses++ < MOST_CLAUSES - 1) {
            say_group(h, *group);
            say_roots(h, *group, roots);
            say_unmatched(h, *group);
        }
        arena_free(roots.items);
    }
    map_free(&known);
    return culprits->count;
}

/* Every rank that is awaited waits too, so the first of them always leads on. */
static bool explain_by_cycle(struct hang *h, struct group *group, index_list *culprits) {
    uint32_t number = NONE;
    for (size_t i = 0; i <= h->groups.count; i++) {
        if (!group->awaited.count)
            return false;
        group = group_of(h, number = group->awaited.items->first);
    }
    const char *cycle = "";
    for (uint32_t at = number; !culprits->count || at != number; group = group_of(h, at)) {
        if (culprits->count < MOST_CLAUSES) {
            say_group(h, group);
            say_unmatched(h, group);
        }
        if (culprits->count < MOST_IN_CYCLE)
            cycle = arena_format(h->arena, "%s%u -> ", cycle, at);
        *ARRAY_PUSH(h->arena, *culprits) = at;
        at = group->awaited.items->first;
    }
    h->text =
        arena_format(h->arena, "ranks wait for each other in a cycle (%s%s%u), a deadlock: %s",
                     cycle, culprits->count > MOST_IN_CYCLE ? "... -> " : "", number, h->text);
    return true;
}

static void explain_rest(struct hang *h, group_list groups) {
    for (size_t i = 0; i < MIN(groups.count, MOST_CLAUSES); i++)
        say_group(h, groups.items[i]);
    const struct profile *profile = h->report->profile;
    say(h, "; ",
        profile->missing_ranks.count || profile->ranks < profile->job_ranks
            ? "the profile lacks some of the ranks"
        : (*groups.items)->first->call.partners->awaits == AWAITS_COLLECTIVE
            ? "all its members have entered it, so their arguments may not match"
            : "every rank that could send is waiting too");
}

void hang_find(struct report *report, const struct now *now) {
    struct hang h = {
        report, report->arena,
        now,    MAX(HANG_NS, MIN(now->longest_call_ns, INT64_MAX / HANG_FACTOR) * HANG_FACTOR),
        true,   .text = ""};
    int64_t longest_ns = 0;
    FOR_EACH (rank, now->ranks) {
        longest_ns = MAX(longest_ns, can_wait(rank) ? rank->call.ns : 0);
        h.counts_finalize &= !can_wait(rank) || is_finalizing(rank);
    }
    if (longest_ns < h.stuck_ns)
        return;
    h.groups_of = arena_alloc(h.arena, now->ranks.count, sizeof *h.groups_of);
    list_members(&h);
    make_groups(&h);
    group_list groups = involved_groups(&h);
    index_list culprits = {0};
    if (!groups.count)
        return;
    if (!explain_by_mismatch(&h, groups, &culprits) && !explain_by_roots(&h, groups, &culprits) &&
        !explain_by_cycle(&h, *groups.items, &culprits))
        explain_rest(&h, groups);
    rank_ranges ranks = ranges_of(h.arena, culprits);
    const struct rank_now *first = ranks.count ? rank_of(&h, ranks.items->first) : NULL;
    const struct thread_stack *stack = table_record(now->stacks, first ? first->row : 0);
    report_find(report,
                (struct finding){"hang", (double)longest_ns, .ranks = ranges_list(h.arena, &ranks),
                                 PRECEDENCE_HANG, stack->path},
                "The job is stuck: %s", h.text);
}
