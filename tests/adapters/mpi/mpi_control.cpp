// One rank that talks to itself, while the recorder and MPI's errors get in the way.
#include <mpi.h>
#include <stdexcept>
#include <takt/takt.h>

static char out[1 << 10];
static char in[1 << 10];

static void talk(int bytes, MPI_Comm comm = MPI_COMM_WORLD) {
    MPI_Sendrecv(out, bytes, MPI_BYTE, 0, 0, in, sizeof in, MPI_BYTE, 0, 0, comm,
                 MPI_STATUS_IGNORE);
}

static void throw_error(MPI_Comm * /*comm*/, int * /*code*/, ...) {
    throw std::runtime_error("refused");
}

int main() {
    PMPI_Init(nullptr, nullptr);
    talk(1);
    takt_reset();
    talk(2);

    takt_enable(false);
    talk(4);
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(in, sizeof in, MPI_BYTE, MPI_ANY_SOURCE, 0, comm, &request);
    takt_enable(true);
    MPI_Send(out, 8, MPI_BYTE, 0, 0, comm);
    MPI_Comm_free(&comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    PMPI_Comm_dup(MPI_COMM_SELF, &comm);
    talk(16, comm);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    try {
        talk(-1, comm);
        return 1;
    } catch (const std::runtime_error &) {
        talk(32, comm);
    }
    MPI_Comm_free(&comm);
    MPI_Errhandler_free(&handler);
    return MPI_Finalize();
}
