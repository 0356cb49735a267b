/* Ranks of a job that end in different ways. Rank N makes N + 1 calls of "work". */
#include "scenario.h"

#include <mpi.h>
#include <signal.h>
#include <takt/takt.h>
#include <unistd.h>

static int rank;
static int ranks;

static void work(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i <= rank; i++) {
        TAKT_SCOPE("work");
    }
}

/* Repeats a region as often as the argument says, if there is one. */
static void ends(void) {
    work();
    for (long i = *arguments ? number_argument(0) : 0; i > 0; i--) {
        TAKT_SCOPE("step");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

/* Prints its rank, its host, and the variables that the arguments name. */
static void shows(void) {
    work();
    char line[4096];
    int used = snprintf(line, sizeof line, "%d ", rank);
    gethostname(line + used, 64);
    for (char **name = arguments; *name; name++) {
        size_t length = strlen(line);
        snprintf(line + length, sizeof line - length, "\t%s", getenv(*name) ? getenv(*name) : "");
    }
    dprintf(STDOUT_FILENO, "%s\n", line);
    MPI_Finalize();
}

/* The last rank returns once all the others are inside "waiting", where they stay. */
static void single_out(void) {
    work();
    TAKT_BEGIN("waiting");
    MPI_Barrier(MPI_COMM_WORLD);
    while (rank != ranks - 1)
        pause();
}

static void one_is_killed(void) {
    single_out();
    raise(SIGKILL);
}

static void one_aborts(void) {
    single_out();
    MPI_Abort(MPI_COMM_WORLD, 3);
}

SCENARIOS(SCENARIO(ends), SCENARIO(shows), SCENARIO(one_is_killed), SCENARIO(one_aborts))
