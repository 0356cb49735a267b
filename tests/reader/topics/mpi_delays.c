/* Ranks that wait for each other, for known reasons. Each prints how long it was in its calls. */
#include "sample_burn.h"
#include "scenario.h"

#include <mpi.h>
#include <stdbool.h>
#include <unistd.h>

enum {
    ROUNDS = 10,
    DELAY_US = 60000,
    LARGE = 4 << 20,
};

static int rank;
static int ranks;
static long in_calls_us;
static char *out;
static char *in;

#define TIMED(call)                                                                                \
    do {                                                                                           \
        long began_us = clock_us(CLOCK_MONOTONIC);                                                 \
        CHECK((call) == MPI_SUCCESS);                                                              \
        in_calls_us += clock_us(CLOCK_MONOTONIC) - began_us;                                       \
    } while (0)

#define SUM(comm) TIMED(MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, comm))

/* With SPIN set, the delays are work. */
INLINED void delay(long us) {
    if (getenv("SPIN"))
        BURN(us / 1000);
    else
        usleep((useconds_t)us);
    STAY();
}

APART void common_work(void) {
    delay(DELAY_US / 2);
}

APART void extra_work(bool has_any) {
    if (has_any)
        delay(DELAY_US);
}

APART void other_work(bool has_any) {
    if (has_any)
        delay(DELAY_US);
}

static void run(void (*round)(void)) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    CHECK((out = malloc(LARGE)) && (in = malloc(LARGE)));
    memset(out, 1, LARGE);
    memset(in, 1, LARGE);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < ROUNDS; i++)
        round();
    TIMED(MPI_Barrier(MPI_COMM_WORLD));
    printf("%d %ld\n", rank, in_calls_us);
    MPI_Finalize();
}

#define PATTERN(name)                                                                              \
    APART void name##_round(void);                                                                 \
    static void name(void) {                                                                       \
        run(name##_round);                                                                         \
    }                                                                                              \
    APART void name##_round(void)

PATTERN(slow_rank) {
    common_work();
    extra_work(rank == ranks - 1);
    SUM(MPI_COMM_WORLD);
}

PATTERN(by_turns) {
    extra_work(rank == 0);
    SUM(MPI_COMM_WORLD);
    other_work(rank == 1);
    SUM(MPI_COMM_WORLD);
}

/* Only the line of the call tells the ranks' work apart. */
PATTERN(same_code) {
    extra_work(rank == 0);
    SUM(MPI_COMM_WORLD);
    common_work();
    common_work();
    common_work();
    extra_work(rank == 1);
    SUM(MPI_COMM_WORLD);
}

PATTERN(chain) {
    extra_work(rank == 0);
    if (rank > 0)
        TIMED(MPI_Recv(in, 8, MPI_BYTE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    if (rank < ranks - 1)
        TIMED(MPI_Send(out, 8, MPI_BYTE, rank + 1, 0, MPI_COMM_WORLD));
}

PATTERN(late_receiver) {
    extra_work(rank == 1);
    if (rank == 0)
        TIMED(MPI_Ssend(out, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD));
    if (rank == 1)
        TIMED(MPI_Recv(in, 8, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

/* The even ranks take as long as the slow one, but nobody waits for them. */
PATTERN(halves) {
    static MPI_Comm half;
    static bool is_made;
    if (!is_made)
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    is_made = true;
    other_work(rank % 2 == 0);
    extra_work(rank == 3);
    SUM(half);
}

PATTERN(nonblocking) {
    MPI_Request requests[4];
    int sides[] = {(rank + 1) % ranks, (rank + ranks - 1) % ranks};
    extra_work(rank == 1);
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(in + 8L * i, 8, MPI_BYTE, sides[i], i, MPI_COMM_WORLD, &requests[i]);
        MPI_Isend(out, 8, MPI_BYTE, sides[i], !i, MPI_COMM_WORLD, &requests[2 + i]);
    }
    TIMED(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE));
}

PATTERN(nonblocking_sum) {
    MPI_Request request;
    extra_work(rank == 1);
    MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    TIMED(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

PATTERN(large) {
    for (int i = 0; i < 40; i++)
        TIMED(MPI_Sendrecv(out, LARGE, MPI_BYTE, (rank + 1) % ranks, 0, in, LARGE, MPI_BYTE,
                           (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

PATTERN(file) {
    MPI_File handle;
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &handle);
    extra_work(rank == 1);
    TIMED(MPI_File_write_at_all(handle, 4096L * rank, out, 4096, MPI_BYTE, MPI_STATUS_IGNORE));
    MPI_File_close(&handle);
}

/* The program's own layer over MPI. */
APART void synchronise(void) {
    SUM(MPI_COMM_WORLD);
}

APART void first_caller(void) {
    extra_work(rank == 1);
    extra_work(rank == 1);
    synchronise();
    STAY();
}

APART void second_caller(void) {
    extra_work(rank == 1);
    synchronise();
    STAY();
}

PATTERN(layered) {
    first_caller();
    second_caller();
    STAY();
}

SCENARIOS(SCENARIO(slow_rank), SCENARIO(by_turns), SCENARIO(same_code), SCENARIO(chain),
          SCENARIO(late_receiver), SCENARIO(halves), SCENARIO(nonblocking),
          SCENARIO(nonblocking_sum), SCENARIO(large), SCENARIO(file), SCENARIO(layered))
