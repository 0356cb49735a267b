/* An MPI job that gives every topic some rows, which differ from rank to rank, and then reports on
 * itself in each format.
 *
 *     every_topic [PLAYER STEP...]
 */
#include "sample_burn.h"
#include "scenario.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <takt/mpi.h>
#include <takt/takt.h>

APART static void compute(long ms) {
    BURN(ms);
}

static void run_task(const char *kind, long ms) {
    takt_task *task = takt_task_create(kind);
    CHECK(!takt_task_ready(task) && !takt_task_start(task));
    compute(ms);
    CHECK(!takt_task_end(task) && !takt_task_complete(task));
}

int main(int argc, char **argv) {
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    takt_begin("solve");
    takt_sample_start("sweeps");
    run_task("sweep", 20);
    run_task(rank == 1 ? "coarsen" : "smooth", rank == 1 ? 150 : 10);
    takt_sample_stop();
    takt_counter_add(takt_counter_get("cells"), rank + 1);
    takt_begin("assemble");
    void *volatile matrix = malloc((size_t)(rank == 1 ? 64 : 16) << 20);
    free(matrix);
    takt_end("assemble");
    char halo[2][100] = {{0}};
    MPI_Sendrecv(halo[0], 10 * (rank + 1), MPI_CHAR, (rank + 1) % ranks, 0, halo[1], 100, MPI_CHAR,
                 MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (argc > 1 && rank > 0) {
        static _Atomic long clock_steps;
        void *player = dlopen(argv[1], RTLD_NOW);
        CHECK(player);
        ((void (*)(char **, _Atomic long *))dlsym(player, "play"))(argv + 2, &clock_steps);
    }
    takt_end("solve");

    takt_enable(false);
    static const char *const files[] = {"group.txt", "group.csv", "group.json", "group.html"};
    for (int format = TAKT_FORMAT_TEXT; format <= TAKT_FORMAT_HTML; format++) {
        takt_report_options options = {.size = sizeof options, .format = format};
        CHECK(takt_mpi_write(MPI_COMM_WORLD, files[format], &options) == 0);
    }
    MPI_Finalize();
    return 0;
}
