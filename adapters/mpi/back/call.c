#include "mpi/back/call.h"

THREAD_LOCAL bool inside_mpi;
takt_counter *counters[TALLIES][2];

void function_prepare(struct function *function) {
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
