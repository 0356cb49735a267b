/* The region around an MPI call, and the counters that are charged to it. */
#pragma once

#include "mpi/back/caller.h"
#include "mpi/back/communicators.h"
#include "recorder/adapter_api/adapter.h"

struct function {
    struct takt_site_ site;
    enum mpi_call_kind kind;
    bool ready;    /* The profile knows the name for an MPI call, */
    uint32_t name; /* and this is its id. */
    void *next;
    void *direct;
};

/* What MPI or the program's callbacks call from inside another call is not counted. */
struct call {
    struct function *function;
    void *target; /* What the call goes on to. */
    bool outermost;
    bool counts;
    struct caller *caller; /* NULL if its site is not timed. */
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

/* Set for a moment by a call from Fortran's bindings or from a tool, which must pass by any other
 * tool's wrapper just as it would without takt. */
extern THREAD_LOCAL bool goes_direct;

extern takt_counter *counters[TALLIES][2];

/* Returns the second, or NULL if either could not be made. */
takt_counter *counters_prepare(enum tally tally);

void call_begin(struct call *call, struct function *function, struct origin origin);
void call_end(const struct call *call);

/* Whether the thread's call has been through its wrapper, and now comes back from another tool. */
bool call_is_passed_on(const struct function *function);

ALWAYS_INLINE void tally_add(enum tally tally, int64_t bytes) {
    if (LIKELY(this_caller))
        this_caller->bytes += (uint64_t)bytes;
    takt_counter *sum = ACQUIRE(counters[tally][1]);
    if (LIKELY(sum) || (sum = counters_prepare(tally)))
        takt_adapter_count(LOAD(counters[tally][0]), sum, bytes);
}

enum {
    UNCOUNTED = -1 /* In place of a number of bytes. */
};

void tallied(enum tally tally, int64_t bytes);

/* A macro, since MPI need not have checked the types of a call that goes nowhere. */
#define AT(peer, bytes) ((peer) == MPI_PROC_NULL ? UNCOUNTED : (bytes))
