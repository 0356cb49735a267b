#include "mpi/back/status.h"

bool status_is_plain;

void status_try(void) {
    const MPI_Count bytes = 0x5c0000003;
    bool agrees = true;
    for (int cancelled = 0; cancelled < 2; cancelled++) {
        MPI_Status status = {0};
        mpi.Status_set_elements_x(&status, mpi.byte, bytes);
        mpi.Status_set_cancelled(&status, cancelled);
        agrees &= plain_bytes(&status) == bytes && plain_cancelled(&status) == cancelled;
    }
    status_is_plain = agrees;
}
