/* Jobs that never end, for known reasons. */
#include "sample_burn.h"
#include "scenario.h"

#include <mpi.h>
#include <sys/syscall.h>
#include <unistd.h>

static int rank;
static int ranks;
static int value;

/* With NAP set, a rank that waits leaves the CPUs to others. */
int sched_yield(void) {
    return getenv("NAP") ? usleep(20000) : (int)syscall(SYS_sched_yield);
}

static void sum(MPI_Comm comm) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm);
    STAY();
}

/* It makes five collectives. */
static void begin(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i < 5; i++)
        sum(MPI_COMM_WORLD);
}

APART void read_mesh(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    CHECK(read(ends[0], &value, 1) == 1);
}

APART void refine(void) {
    for (;;)
        BURN(1000);
}

APART void solve(void (*step)(void), int lost, MPI_Comm comm) {
    if (rank == lost)
        step();
    sum(comm);
}

static void receive(int source, int tag) {
    MPI_Recv(&value, 1, MPI_INT, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    STAY();
}

static void missing(void) {
    begin();
    solve(read_mesh, 1, MPI_COMM_WORLD);
    STAY();
}

static void computing(void) {
    begin();
    solve(refine, 1, MPI_COMM_WORLD);
    STAY();
}

static void facing(void) {
    begin();
    if (rank < 2)
        receive(!rank, 7);
    sum(MPI_COMM_WORLD);
}

static void wrong_tag(void) {
    begin();
    if (rank == 0)
        MPI_Send(&value, 1, MPI_INT, 1, 41, MPI_COMM_WORLD);
    if (rank == 1)
        receive(0, 42);
    MPI_Finalize();
}

static void unlike(void) {
    begin();
    if (rank == 2)
        MPI_Barrier(MPI_COMM_WORLD);
    else
        MPI_Bcast(&value, 1, MPI_INT, 2, MPI_COMM_WORLD);
    MPI_Finalize();
}

static void in_half(void) {
    begin();
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    solve(read_mesh, 3, half);
    sum(MPI_COMM_WORLD);
}

static void polling(void) {
    begin();
    if (rank == 0)
        read_mesh();
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, rank - 1, 9, MPI_COMM_WORLD, &request);
    for (int done = 0; rank == 1 && !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The wait is long, but so was one before it. */
static void patient(void) {
    begin();
    sleep(rank ? 3 : 0);
    sum(MPI_COMM_WORLD);
    solve(read_mesh, 1, MPI_COMM_WORLD);
}

static void ends_late(void) {
    begin();
    sleep(rank ? 11 : 0);
    sum(MPI_COMM_WORLD);
    MPI_Finalize();
}

SCENARIOS(SCENARIO(missing), SCENARIO(computing), SCENARIO(facing), SCENARIO(wrong_tag),
          SCENARIO(unlike), SCENARIO(in_half), SCENARIO(polling), SCENARIO(patient),
          SCENARIO(ends_late))
