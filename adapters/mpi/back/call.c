#include "mpi/back/call.h"

static THREAD_LOCAL bool inside_mpi;
THREAD_LOCAL bool goes_direct;
takt_counter *counters[TALLIES][2];

static NOINLINE void function_prepare(struct function *function) {
    struct mpi_call_record record = {.name = takt_adapter_name(function->site.name, false),
                                     .kind = function->kind};
    if (record.name)
        takt_adapter_record(RECORD_MPI_CALL, &record, sizeof record);
    STORE(function->ready, true);
}

void counters_prepare(enum tally tally) {
    static const char *const names[TALLIES][2] = {
        [TALLY_SEND] = {"send_count", "send_bytes"},
        [TALLY_RECEIVE] = {"recv_count", "recv_bytes"},
        [TALLY_COLLECTIVE] = {"coll_count", "coll_bytes"},
        [TALLY_ONE_SIDED] = {"rma_count", "rma_bytes"},
        [TALLY_IO] = {"io_count", "io_bytes"},
    };
    for (size_t i = 0; i < 2; i++)
        PUBLISH(counters[tally][i], takt_counter_get(names[tally][i]));
}

void *call_begin(struct call *call, struct function *function) {
    void *target = LOAD(function->next);
    if (UNLIKELY(goes_direct)) {
        goes_direct = false;
        target = LOAD(function->direct);
    }
    *call = (struct call){function, !inside_mpi, false};
    if (UNLIKELY(inside_mpi))
        return target;
    inside_mpi = true;
    if (UNLIKELY(!ACQUIRE(world.started))) /* MPI_Init may have gone past the wrappers. */
        world_start();
    if (takt_wants_(0)) {
        call->counts = true;
        if (UNLIKELY(!LOAD(function->ready)))
            function_prepare(function);
        takt_site_begin_(&function->site);
    }
    return target;
}

void call_end(const struct call *call) {
    if (LIKELY(call->outermost))
        inside_mpi = false;
    if (LIKELY(call->counts))
        takt_site_end_(&call->function->site);
}

void collected(int64_t bytes) {
    tally_add(TALLY_COLLECTIVE, bytes);
}

void count_access(int64_t bytes) {
    tally_add(TALLY_ONE_SIDED, bytes);
}

void transferred(const struct call *call, MPI_Count count, MPI_Datatype type) {
    if (call->counts)
        tally_add(TALLY_IO, bytes_of(count, type));
}
