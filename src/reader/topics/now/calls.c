/* Reads the MPI call that each rank is in, and how far it has come on its communicators. */
#include "reader/table/names.h"
#include "reader/topics/now/now.h"
#include "store/optional.h"

#include <string.h>

static const char *message_shown(struct arena *arena, const struct mpi_partner *partner) {
    return arena_format(
        arena, "%s %s with %s", partner->awaits == AWAITS_SENDER ? "from" : "to",
        partner->peer < 0 ? "any rank" : arena_format(arena, "rank %d", partner->peer),
        (int32_t)partner->tag == ANY_TAG ? "any tag"
                                         : arena_format(arena, "tag %d", (int32_t)partner->tag));
}

const char *call_shown(struct arena *arena, const struct open_call *call, uint32_t size) {
    const struct mpi_partner *first = call->partners;
    const char *text = arena_format(arena, "%s%s", call->is_polling ? "a loop of " : "",
                                    name_safe(arena, call->name));
    if (first->awaits < AWAITS_RECEIVER || call->site.kind == MPI_CALL_LIFE ||
        (first->comm == COMM_UNKNOWN && first->peer < 0))
        return text;
    bool completes = call->site.kind == MPI_CALL_COMPLETION && !strstr(call->name, "robe");
    if (first->awaits == AWAITS_COLLECTIVE) {
        text = arena_format(arena, "%s%s", text, completes ? " for collective" : "");
        text = first->tag ? arena_format(arena, "%s number %u", text, first->tag) : text;
    } else {
        text = arena_format(arena, "%s%s", text, completes ? " for a message" : "");
        for (size_t i = 0; i < MIN(call->partner_count, MOST_PARTNERS); i++)
            text = arena_format(arena, "%s%s %s", text, i ? " or" : "",
                                message_shown(arena, &call->partners[i]));
        if (call->partner_count > MOST_PARTNERS)
            text = arena_format(arena, "%s or %u more", text, call->partner_count - MOST_PARTNERS);
    }
    return arena_format(arena, "%s on %s", text,
                        first->comm == COMM_WORLD ? "MPI_COMM_WORLD"
                        : size ? arena_format(arena, "a communicator of %u ranks", size)
                               : "another communicator");
}

static void add_comm(struct report *report, struct now *now, struct loaded *loaded,
                     const struct optional_record *optional) {
    struct mpi_comm_record record;
    optional_copy(loaded->image, optional, &record, sizeof record);
    struct comm_now comm = {record.comm, record.size, .entered = record.entered};
    for (size_t i = 0; i < RECENT_COLLECTIVES; i++) {
        uint32_t name = map_get(&loaded->image->name_ids, record.names[i]);
        comm.names[i] = name == NONE ? NONE : profile_text(report->profile, loaded, name);
    }
    if (comm.comm != COMM_UNKNOWN)
        *ARRAY_PUSH(report->arena, now->comms) = comm;
}

/* A thread that listens for a rare message holds nothing up while another makes progress. */
static struct open_call main_call(struct profile *profile, struct now *now, struct loaded *loaded) {
    struct open_call found = {0};
    int64_t quiet_ns = INT64_MAX;
    FOR_EACH (optional, loaded->image->optionals) {
        if (optional->type != RECORD_MPI_THREAD)
            continue;
        struct open_call call = open_call_of(profile, loaded, optional);
        now->longest_call_ns = MAX(now->longest_call_ns, call.longest_ns);
        quiet_ns = MIN(quiet_ns, call.is_polling ? call.ns : call.quiet_ns);
        found = call.ns && (!found.ns || call.ns < found.ns) ? call : found;
    }
    found.ns = MIN(found.ns, quiet_ns);
    return found;
}

void hang_add_process(struct report *report, struct now *now, struct loaded *loaded,
                      thread_list threads) {
    struct mpi_rank_record life = {0};
    FOR_EACH (optional, loaded->image->optionals)
        if (optional->type == RECORD_MPI_RANK)
            optional_copy(loaded->image, optional, &life, sizeof life);
    const struct source *source = loaded->source;
    if (!life.record.type ||
        (now->ranks.count && now->ranks.items[now->ranks.count - 1].source->rank == source->rank))
        return;
    struct rank_now rank = {source, loaded->fate, .call = main_call(report->profile, now, loaded),
                            now->comms.count};
    if (loaded->fate == FATE_ENDED && life.ended)
        rank.call = (struct open_call){0};
    for (size_t i = 0; i < MOST_PARTNERS; i++)
        if (rank.call.partners[i].peer >= 0)
            rank.call.partners[i].peer =
                (int32_t)(((uint32_t)rank.call.partners[i].peer + source->first_rank) & INT32_MAX);
    FOR_EACH (thread, threads)
        rank.row =
            thread->tid == (rank.call.ns ? rank.call.tid : life.tid) ? thread->row : rank.row;
    FOR_EACH (optional, loaded->image->optionals)
        if (optional->type == RECORD_MPI_COMM)
            add_comm(report, now, loaded, optional);
    rank.comm_count = now->comms.count - rank.first_comm;
    *ARRAY_PUSH(report->arena, now->ranks) = rank;
}
