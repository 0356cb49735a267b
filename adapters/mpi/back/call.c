#include "mpi/back/call.h"

#include <errno.h>

static THREAD_LOCAL const struct function *inside_mpi; /* The outermost call. */
THREAD_LOCAL bool goes_direct;
takt_counter *counters[TALLIES][2];

static NOINLINE void function_prepare(struct function *function) {
    struct mpi_call_record record = {.name = takt_adapter_name(function->site.name, false),
                                     .kind = function->kind};
    if (record.name)
        takt_adapter_record(RECORD_MPI_CALL, &record, sizeof record);
    STORE(function->name, record.name);
    PUBLISH(function->ready, true);
}

takt_counter *counters_prepare(enum tally tally) {
    static const char *const names[TALLIES][2] = {
        [TALLY_SEND] = {"send_count", "send_bytes"},
        [TALLY_RECEIVE] = {"recv_count", "recv_bytes"},
        [TALLY_COLLECTIVE] = {"coll_count", "coll_bytes"},
        [TALLY_ONE_SIDED] = {"rma_count", "rma_bytes"},
        [TALLY_IO] = {"io_count", "io_bytes"},
    };
    takt_counter *made = NULL;
    for (size_t i = 0; i < 2; i++) {
        if (!(made = takt_counter_get(names[tally][i])))
            return NULL;
        PUBLISH(counters[tally][i], made);
    }
    return made;
}

static NOINLINE struct site *add_site(struct function *function, struct origin origin) {
    int saved_errno = errno;
    takt_adapter_own_begin();
    struct caller *caller = this_caller ? this_caller : caller_start();
    struct site *site =
        caller && function->name
            ? site_add(&caller->sites, function, origin, sites_epoch(caller->header),
                       (struct mpi_site_record){.name = function->name, .kind = function->kind})
            : NULL;
    takt_adapter_own_end();
    errno = saved_errno;
    return site;
}

static NOINLINE void begin_in_general(struct call *call, struct function *function,
                                      struct origin origin) {
    *call = (struct call){function, goes_direct ? LOAD(function->direct) : LOAD(function->next),
                          .outermost = !inside_mpi};
    goes_direct = false;
    if (inside_mpi)
        return;
    inside_mpi = function;
    if (!ACQUIRE(world.started)) /* MPI_Init may have gone past the wrappers. */
        world_start();
    if (!takt_wants_(0))
        return;
    call->counts = true;
    if (!ACQUIRE(function->ready))
        function_prepare(function);
    struct caller *caller = this_caller;
    struct site *site =
        caller ? site_find(&caller->sites, function, origin, sites_epoch(caller->header)) : NULL;
    if (site || (site = add_site(function, origin)))
        caller_begin(call->caller = this_caller, site);
    takt_site_begin_(&function->site);
}

/* Both ways end in a jump, so no register needs saving. */
void call_begin(struct call *call, struct function *function, struct origin origin) {
    struct caller *caller = this_caller;
    struct site *site = LIKELY(caller) ? site_if_plain(&caller->sites, function, origin.address,
                                                       sites_epoch(caller->header))
                                       : NULL;
    if (UNLIKELY(!site || goes_direct || inside_mpi || !takt_wants_(0))) {
        begin_in_general(call, function, origin);
        return;
    }
    inside_mpi = function;
    *call = (struct call){function, LOAD(function->next), true, true, caller};
    caller_begin(caller, site);
    takt_site_begin_(&function->site);
}

bool call_is_passed_on(const struct function *function) {
    void *next = LOAD(function->next);
    return inside_mpi == function && next && next != LOAD(function->direct);
}

void call_end(const struct call *call) {
    if (LIKELY(call->outermost))
        inside_mpi = NULL;
    /* A callback may have forked. */
    if (LIKELY(call->caller && call->caller == this_caller))
        caller_end(call->caller, &call->function->site);
    else if (call->counts)
        takt_site_end_(&call->function->site);
}

void tallied(enum tally tally, int64_t bytes) {
    if (LIKELY(bytes != UNCOUNTED))
        tally_add(tally, bytes);
}
