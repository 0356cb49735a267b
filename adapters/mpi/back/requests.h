/* What must be remembered from the call that makes a request until the one that starts or completes
 * it. A nonblocking send needs nothing, since it is counted at once. */
#pragma once

#include "mpi/back/point.h"

enum pending_kind {
    PENDING_NONE,
    PENDING_SEND,
    PENDING_COLLECTIVE,
    PENDING_RECEIVE,
    PENDING_RECEIVE_ANY,     /* The status will name a rank of `held`. */
    PENDING_RECEIVE_AS_TOLD, /* The status cannot be trusted, so `tag` and `bytes` stand. */
};

struct pending {
    uint8_t kind;
    bool active; /* A receive that has been started, and not yet counted. */
    bool seen;   /* The program has been told that it has arrived, with no error. */
    int tag;
    struct route route;
    union {
        int64_t bytes;
        struct communicator *held;
    };
};

void track_send(MPI_Request request, MPI_Comm comm, int peer, int tag, int64_t bytes);
void track_collective(MPI_Request request, int64_t bytes);
void track_receive(MPI_Request request, struct communicator *known, int source, bool persistent);
void track_exchange(MPI_Request request, struct communicator *known, int source, int tag,
                    int64_t bytes);
void track_parts(MPI_Request request, MPI_Comm comm, int source, int tag, int64_t bytes);

void seen_complete(MPI_Request request);

/* Before MPI_Request_free. */
void untrack(const struct call *call, const MPI_Request *request);

void announce_starts(int count, const MPI_Request *requests);
void retract_starts(int count, const MPI_Request *requests);
void started(const struct call *call, int count, const MPI_Request *requests);

/* A message that a probe has set aside. MATCHED takes it up, before its handle is gone. */
void matched(MPI_Message message, struct communicator *known, const MPI_Status *status);
struct pending match_take(const MPI_Message *message);
void received_match(const struct call *call, const struct pending *match, const MPI_Status *status);
void pending_cut_short(const struct pending *pending, const MPI_Status *status, int result);
void track_match(MPI_Request request, const struct pending *match);
#define MATCHED(message) struct pending match = match_take(message)

enum {
    FEW_REQUESTS = 16
};

/* The tracked requests among those of a wait or a test. They are out of the table meanwhile: once
 * MPI has completed one, another thread may be given its handle. */
struct waiting {
    int count; /* 0 if there is nothing to do afterwards. */
    MPI_Request *requests;
    MPI_Status *statuses;
    struct taken {
        struct pending *home; /* NULL if it is not tracked. */
        struct pending pending;
    } * taken;
    struct taken few_taken[FEW_REQUESTS];
    MPI_Status few_statuses[FEW_REQUESTS];
};

/* Returns the statuses to pass on, which are its own if they are needed and were to be ignored. */
MPI_Status *waiting_begin(struct waiting *waiting, int count, MPI_Request *requests,
                          MPI_Status *statuses);

/* A wait for one request gets copies of the code that have no loops. */
MPI_Status *waiting_begin_one(struct waiting *waiting, MPI_Request *request, MPI_Status *status);
void waiting_end_one(const struct call *call, struct waiting *waiting);

#define WAITING(count, requests, statuses)                                                         \
    struct waiting waiting;                                                                        \
    (statuses) = (count) == 1 ? waiting_begin_one(&waiting, requests, statuses)                    \
                              : waiting_begin(&waiting, count, requests, statuses)

/* Open MPI's MPI_Waitall raises a persistent receive's error only if the statuses are ignored, so
 * the adapter's own would hide it. This has Open MPI raise it after all, and returns what the call
 * should have, in place of MPI_SUCCESS. */
#ifdef OPEN_MPI
int raise_error_of(const struct waiting *waiting);
#define raise_hidden_error(waiting) ((waiting)->count ? raise_error_of(waiting) : MPI_SUCCESS)
#else
#define raise_hidden_error(waiting) MPI_SUCCESS
#endif

/* Whether a wait or a test that gave this result has filled in its statuses. */
bool has_statuses(int result);

/* The first `done` statuses are those of the requests at `indices`, or in order if that is NULL. */
void waiting_end(const struct call *call, struct waiting *waiting, int result, int done,
                 const int *indices);

ALWAYS_INLINE void completed(const struct call *call, struct waiting *waiting, int result, int done,
                             const int *indices) {
    if (waiting->count == 1 && result == MPI_SUCCESS && done == 1 && !indices)
        waiting_end_one(call, waiting);
    else if (waiting->count)
        waiting_end(call, waiting, result, done, indices);
}
