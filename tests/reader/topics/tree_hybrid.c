/* MPI calls, OpenMP constructs and regions, in and around functions. */
#include "sample_burn.h"
#include "scenario.h"

#include <omp.h>
#include <takt/context.h>
#include <takt/takt.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

APART void sweep(long ms) {
    BURN(ms);
}

APART void start_timer(const char *name) {
    takt_begin(name);
    STAY();
}

APART void solve(void) {
    for (int i = 0; i < 5; i++) {
        start_timer("step");
        sweep(40);
        takt_begin("pause");
        usleep(20000);
        takt_end("pause");
        takt_end("step");
    }
}

APART void tiny(void) {
    TAKT_FUNCTION();
}

static void *help(void *context) {
    takt_context_enter(*(takt_context *)context);
    takt_begin("handed");
    sweep(100);
    takt_end("handed");
    takt_context_leave();
    return NULL;
}

APART void hand_over(void) {
    TAKT_SCOPE("shared");
    takt_context context = takt_context_get();
    run_thread(help, &context);
}

static void regions(void) {
    sweep(200);
    solve();
    tiny();
    hand_over();
    STAY();
}

/* The second thread has three times the work of the first, and the rest of it comes afterwards. */
APART void uneven(long ms) {
#pragma omp parallel num_threads(2)
    {
        sweep(ms);
#pragma omp barrier
        if (omp_get_thread_num())
            sweep(2 * ms);
        STAY();
    }
    STAY();
}

APART void first_caller(void) {
    uneven(100);
    STAY();
}

APART void write_results(void) {
    sweep(700);
    STAY();
}

static void constructs(void) {
    first_caller();
    write_results();
    STAY();
}

static void nested(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
#pragma omp parallel num_threads(2)
        {
            sweep(60);
            STAY();
        }
        STAY();
    }
    STAY();
}

#ifdef WITH_MPI
APART void exchange(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    STAY();
}

APART void checkpoint(void) {
    usleep(100000);
    STAY();
}

/* The ranks are late by turns, inside a construct. */
static void hybrid(void) {
    int rank;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 6; i++) {
#pragma omp parallel num_threads(1)
        {
            if (rank == i % 2)
                checkpoint();
            exchange();
            STAY();
        }
    }
    MPI_Finalize();
    STAY();
}
#else
static void hybrid(void) {
}
#endif

SCENARIOS(SCENARIO(regions), SCENARIO(constructs), SCENARIO(nested), SCENARIO(hybrid))
