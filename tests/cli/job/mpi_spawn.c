/* Spawns two worlds of two ranks, one after the other. Each rank is given a number, as takt should
 * give it, and makes one call of "work" more than that. In each world the first rank sends that
 * many bytes to the last. */
#include "scenario.h"

#include <mpi.h>
#include <takt/takt.h>
#include <unistd.h>

/* An argument that a launcher or takt could spoil. */
#define AWKWARD "TAKT_A=b c"

static int rank;
static int ranks;

static void work(int first) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i <= first + rank; i++) {
        TAKT_SCOPE("work");
    }
    char bytes[16] = {0};
    if (ranks > 1 && rank == 0)
        MPI_Send(bytes, first + 1, MPI_BYTE, ranks - 1, 0, MPI_COMM_WORLD);
    else if (ranks > 1 && rank == ranks - 1)
        MPI_Recv(bytes, sizeof bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void child(void) {
    MPI_Init(NULL, NULL);
    CHECK(strcmp(arguments[1], AWKWARD) == 0 && !arguments[2]);
    work((int)number_argument(0));
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    MPI_Barrier(parent);
    MPI_Finalize();
    usleep(200000); /* The report must wait for this. */
}

/* The argument is the children's command. */
static void parent(void) {
    MPI_Init(NULL, NULL);
    work(0);
    char first[16];
    char *words[] = {"child", first, AWKWARD, NULL};
    MPI_Comm children[2];
    snprintf(first, sizeof first, "%d", ranks);
    MPI_Comm_spawn(rank ? NULL : *arguments, words, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                   &children[0], MPI_ERRCODES_IGNORE);
    snprintf(first, sizeof first, "%d", ranks + 2);
    MPI_Comm_spawn_multiple(2, (char *[]){*arguments, *arguments}, (char **[]){words, words},
                            (int[]){1, 1}, (MPI_Info[]){MPI_INFO_NULL, MPI_INFO_NULL}, ranks - 1,
                            MPI_COMM_WORLD, &children[1], MPI_ERRCODES_IGNORE);
    MPI_Barrier(children[0]);
    MPI_Barrier(children[1]);
    MPI_Finalize();
}

SCENARIOS(SCENARIO(parent), SCENARIO(child))
