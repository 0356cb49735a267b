/* The region around an MPI call, and the counters that are charged to it. */
#pragma once

#include "adapter/adapter.h"
#include "mpi/back/communicators.h"

struct function {
    struct takt_site_ site;
    enum mpi_call_kind kind;
    bool ready; /* The profile knows the name for an MPI call. */
    void *next;
    void *direct;
};

/* What MPI or the program's callbacks call from inside another call is not counted. */
struct call {
    struct function *function;
    bool outermost;
    bool counts;
};

/* Each has two counters, a count and its bytes. */
enum tally {
    TALLY_SEND,
    TALLY_RECEIVE,
    TALLY_COLLECTIVE,
    TALLY_ONE_SIDED,
    TALLY_IO,
    TALLIES
};

extern THREAD_LOCAL bool inside_mpi;
extern takt_counter *counters[TALLIES][2];

void function_prepare(struct function *function);
void counters_prepare(enum tally tally);

ALWAYS_INLINE struct call call_begin(struct function *function) {
    struct call call = {function, !inside_mpi, false};
    if (UNLIKELY(!call.outermost))
        return call;
    inside_mpi = true;
    if (UNLIKELY(!ACQUIRE(world.started))) /* MPI_Init may have gone past the wrappers. */
        world_start();
    call.counts = takt_wants_(0);
    if (call.counts) {
        if (UNLIKELY(!LOAD(function->ready)))
            function_prepare(function);
        takt_site_begin_(&function->site);
    }
    return call;
}

ALWAYS_INLINE void call_end(const struct call *call) {
    if (LIKELY(call->counts))
        takt_site_end_(&call->function->site);
    if (LIKELY(call->outermost))
        inside_mpi = false;
}

ALWAYS_INLINE void tally_add(enum tally tally, int64_t bytes) {
    if (UNLIKELY(!ACQUIRE(counters[tally][1])))
        counters_prepare(tally);
    (takt_counter_add)(LOAD(counters[tally][0]), 1);
    (takt_counter_add)(LOAD(counters[tally][1]), bytes);
}

ALWAYS_INLINE void collected(int64_t bytes) {
    tally_add(TALLY_COLLECTIVE, bytes);
}

/* A macro, since MPI need not have checked the types of a call that goes nowhere. */
#define accessed(call, peer, bytes)                                                                \
    ((call)->counts && (peer) != MPI_PROC_NULL ? tally_add(TALLY_ONE_SIDED, bytes) : (void)0)

ALWAYS_INLINE void transferred(const struct call *call, MPI_Count count, MPI_Datatype type) {
    if (call->counts)
        tally_add(TALLY_IO, bytes_of(count, type));
}
