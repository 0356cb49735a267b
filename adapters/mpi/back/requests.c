/* Each handle value has one home for good, and MPI uses the same few values over and over. Whoever
 * has the handle has the home, so only a new value takes the lock. */
#include "mpi/back/requests.h"

#include "base/registry.h"

#include <stdlib.h>

static struct registry request_homes;
static struct registry message_homes;

static void report_loss(void) {
    takt_adapter_incidents(INCIDENT_NO_SPACE, 1, "no memory was left to count an MPI request");
}

static NOINLINE struct pending *make_home(struct registry *homes, uint64_t key) {
    lock_tables();
    struct pending *home = calloc(1, sizeof *home);
    if (home && !registry_put(homes, key, home)) {
        free(home);
        home = NULL;
    }
    unlock_tables();
    if (!home)
        report_loss();
    return home;
}

ALWAYS_INLINE void discard(struct pending *pending) {
    if (pending->kind == PENDING_RECEIVE_ANY)
        communicator_release(pending->held);
    pending->kind = PENDING_NONE;
}

ALWAYS_INLINE void keep(struct registry *homes, uint64_t key, struct pending pending) {
    struct pending *home = registry_get(homes, key);
    if (UNLIKELY(!home) && !(home = make_home(homes, key))) {
        discard(&pending);
        return;
    }
    discard(home);
    *home = pending;
}

ALWAYS_INLINE struct pending *tracked(MPI_Request request) {
    struct pending *home = registry_get(&request_homes, KEY_OF(request));
    return home && home->kind ? home : NULL;
}

static void track_as_told(MPI_Request request, struct communicator *known, int peer,
                          struct pending pending) {
    if (peer == MPI_PROC_NULL)
        return;
    pending.route = peer == MPI_ANY_SOURCE ? (struct route){NO_PEER, 0} : route_in(known, peer);
    keep(&request_homes, KEY_OF(request), pending);
}

void track_send(MPI_Request request, MPI_Comm comm, int peer, int tag, int64_t bytes) {
    track_as_told(request, communicator_of(comm), peer,
                  (struct pending){.kind = PENDING_SEND, .tag = tag, .bytes = bytes});
}

void track_parts(MPI_Request request, MPI_Comm comm, int source, int tag, int64_t bytes) {
    track_as_told(request, communicator_of(comm), source,
                  (struct pending){.kind = PENDING_RECEIVE_AS_TOLD, .tag = tag, .bytes = bytes});
}

/* MPICH completes an MPI_Isendrecv without filling in its status. */
void track_exchange(MPI_Request request, struct communicator *known, int source, int tag,
                    int64_t bytes) {
#ifndef OPEN_MPI
    track_as_told(request, known, source,
                  (struct pending){
                      .kind = PENDING_RECEIVE_AS_TOLD, .active = true, .tag = tag, .bytes = bytes});
#else
    (void)tag;
    (void)bytes;
    track_receive(request, known, source, false);
#endif
}

void track_collective(MPI_Request request, int64_t bytes) {
    keep(&request_homes, KEY_OF(request),
         (struct pending){.kind = PENDING_COLLECTIVE, .bytes = bytes});
}

void track_receive(MPI_Request request, struct communicator *known, int source, bool persistent) {
    if (source == MPI_PROC_NULL)
        return;
    struct pending pending = {.kind = PENDING_RECEIVE, .active = !persistent};
    if (source == MPI_ANY_SOURCE) {
        pending.kind = PENDING_RECEIVE_ANY;
        pending.held = communicator_hold(known);
    } else {
        pending.route = route_in(known, source);
    }
    keep(&request_homes, KEY_OF(request), pending);
}

ALWAYS_INLINE void trace_starts(int count, const MPI_Request *requests, bool failed) {
    for (int i = 0; world.tracing && requests && i < count; i++) {
        const struct pending *pending = tracked(requests[i]);
        if (pending && pending->kind == PENDING_SEND && failed)
            untrace_send(pending->route, pending->tag);
        else if (pending && pending->kind == PENDING_SEND)
            trace_message(true, pending->route, pending->tag, pending->bytes);
    }
}

void announce_starts(int count, const MPI_Request *requests) {
    trace_starts(count, requests, false);
}

void retract_starts(int count, const MPI_Request *requests) {
    trace_starts(count, requests, true);
}

void started(const struct call *call, int count, const MPI_Request *requests) {
    for (int i = 0; i < count; i++) {
        struct pending *pending = tracked(requests[i]);
        if (pending)
            pending->seen = false;
        if (pending && pending->kind >= PENDING_RECEIVE)
            pending->active = true;
        else if (pending && call->counts && pending->kind == PENDING_SEND)
            count_message(true, pending->route.peer, pending->tag, pending->bytes);
        else if (pending && call->counts)
            tallied(TALLY_COLLECTIVE, pending->bytes);
    }
}

ALWAYS_INLINE struct route route_of(const struct pending *pending, const MPI_Status *status) {
    return pending->kind == PENDING_RECEIVE_ANY ? route_in(pending->held, status->MPI_SOURCE)
                                                : pending->route;
}

ALWAYS_INLINE void count_receive(const struct call *call, const struct pending *pending,
                                 const MPI_Status *status) {
    if (!call->counts && !world.tracing)
        return;
    if (pending->kind == PENDING_RECEIVE_AS_TOLD) {
        arrived(call, pending->route, pending->tag, pending->bytes);
        return;
    }
    /* A persistent request that has failed gives an empty status at the next wait. */
    if (was_cancelled(status) || status->MPI_SOURCE == MPI_ANY_SOURCE)
        return;
    arrived(call, route_of(pending, status), status->MPI_TAG, bytes_received(status));
}

void seen_complete(MPI_Request request) {
    struct pending *pending = tracked(request);
    if (pending)
        pending->seen = true;
}

/* To ask about any other request could raise an error that the program would never have met. */
void untrack(const struct call *call, const MPI_Request *request) {
    struct pending *pending = request ? tracked(*request) : NULL;
    if (!pending)
        return;
    int finished = 0;
    MPI_Status status;
    if (pending->active && pending->seen &&
        mpi.Request_get_status(*request, &finished, &status) == MPI_SUCCESS && finished)
        count_receive(call, pending, &status);
    discard(pending);
}

void matched(MPI_Message message, struct communicator *known, const MPI_Status *status) {
    if (status->MPI_SOURCE != MPI_PROC_NULL)
        keep(&message_homes, KEY_OF(message),
             (struct pending){.kind = PENDING_RECEIVE,
                              .active = true,
                              .route = route_in(known, status->MPI_SOURCE)});
}

struct pending match_take(const MPI_Message *message) {
    struct pending *home = message ? registry_get(&message_homes, KEY_OF(*message)) : NULL;
    if (!home)
        return (struct pending){0};
    struct pending match = *home;
    home->kind = PENDING_NONE;
    return match;
}

void received_match(const struct call *call, const struct pending *match,
                    const MPI_Status *status) {
    if (match->kind && (call->counts || world.tracing))
        arrived(call, match->route, status->MPI_TAG, bytes_received(status));
}

void pending_cut_short(const struct pending *pending, const MPI_Status *status, int result) {
    if (pending->kind && is_traced_truncation(result))
        trace_message(false, route_of(pending, status),
                      pending->kind == PENDING_RECEIVE_AS_TOLD ? pending->tag : status->MPI_TAG, 0);
}

void track_match(MPI_Request request, const struct pending *match) {
    if (match->kind)
        keep(&request_homes, KEY_OF(request), *match);
}

static NOINLINE bool make_room(struct waiting *waiting, int count) {
    takt_adapter_own_begin();
    waiting->taken = malloc((size_t)count * (sizeof(struct taken) + sizeof(MPI_Status)));
    takt_adapter_own_end();
    if (waiting->taken)
        waiting->statuses = (MPI_Status *)(waiting->taken + count);
    else
        report_loss();
    return waiting->taken;
}

ALWAYS_INLINE MPI_Status *take_requests(struct waiting *waiting, int count, MPI_Request *requests,
                                        MPI_Status *statuses) {
    waiting->count = 0;
    waiting->taken = waiting->few_taken;
    waiting->statuses = waiting->few_statuses;
    if (!requests || (count > FEW_REQUESTS && !make_room(waiting, count)))
        return statuses;
    for (int i = 0; i < count; i++) {
        struct pending *home = requests[i] == mpi.no_request ? NULL : tracked(requests[i]);
        waiting->taken[i].home = home && home->active ? home : NULL;
        if (!waiting->taken[i].home)
            continue;
        waiting->taken[i].pending = *home;
        waiting->statuses[i].MPI_ERROR = MPI_SUCCESS;
        home->kind = PENDING_NONE;
        waiting->count = count;
    }
    if (count > FEW_REQUESTS)
        waiting->count = count;
    waiting->requests = requests;
    if (statuses != MPI_STATUS_IGNORE) /* Both MPIs give MPI_STATUSES_IGNORE the same value. */
        waiting->statuses = statuses;
    return waiting->count ? waiting->statuses : statuses;
}

MPI_Status *waiting_begin(struct waiting *waiting, int count, MPI_Request *requests,
                          MPI_Status *statuses) {
    return take_requests(waiting, count, requests, statuses);
}

MPI_Status *waiting_begin_one(struct waiting *waiting, MPI_Request *request, MPI_Status *status) {
    return take_requests(waiting, 1, request, status);
}

#ifdef OPEN_MPI
int raise_error_of(const struct waiting *waiting) {
    const MPI_Status *own = waiting->count > FEW_REQUESTS
                                ? (const MPI_Status *)(waiting->taken + waiting->count)
                                : waiting->few_statuses;
    for (int i = 0; waiting->statuses == own && i < waiting->count; i++) {
        if (LIKELY(waiting->requests[i] == mpi.no_request) || !waiting->taken[i].home ||
            own[i].MPI_ERROR == MPI_SUCCESS)
            continue;
        if (mpi.raise_errors)
            mpi.raise_errors(waiting->count, waiting->requests, "MPI_Waitall");
        return MPI_ERR_IN_STATUS;
    }
    return MPI_SUCCESS;
}
#endif

bool has_statuses(int result) {
    return result == MPI_SUCCESS || is_of_class(result, MPI_ERR_IN_STATUS);
}

ALWAYS_INLINE void settle(const struct call *call, struct waiting *waiting, int count, int result,
                          int done, const int *indices) {
    bool listed = has_statuses(result);
    if (UNLIKELY(!listed) && (done != 1 || !is_of_class(result, MPI_ERR_TRUNCATE)))
        done = 0;
    for (int k = 0; k < done; k++) {
        int i = indices ? indices[k] : k;
        if (i < 0 || i >= count || !waiting->taken[i].home)
            continue;
        const MPI_Status *status = &waiting->statuses[k];
        int outcome = result == MPI_SUCCESS || !listed ? result : status->MPI_ERROR;
        if (outcome == MPI_SUCCESS)
            count_receive(call, &waiting->taken[i].pending, status);
        else
            pending_cut_short(&waiting->taken[i].pending, status, outcome);
        if (outcome == MPI_SUCCESS || !is_of_class(outcome, MPI_ERR_PENDING))
            waiting->taken[i].pending.active = false;
    }
    for (int i = 0; i < count; i++) {
        struct taken *taken = &waiting->taken[i];
        if (taken->home && waiting->requests[i] == mpi.no_request)
            discard(&taken->pending);
        else if (taken->home)
            *taken->home = taken->pending;
    }
    if (count > FEW_REQUESTS) {
        takt_adapter_own_begin();
        free(waiting->taken);
        takt_adapter_own_end();
    }
}

void waiting_end(const struct call *call, struct waiting *waiting, int result, int done,
                 const int *indices) {
    settle(call, waiting, waiting->count, result, done, indices);
}

void waiting_end_one(const struct call *call, struct waiting *waiting) {
    settle(call, waiting, 1, MPI_SUCCESS, 1, NULL);
}
