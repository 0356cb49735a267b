/* OpenMP threads with known amounts of work. It prints what they have had, by its own clock. */
#include "sample_burn.h"
#include "scenario.h"

#include <omp.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static long useful_us;
static long waited_us;

INLINED void work(long ms) {
    long began_us = clock_us(CLOCK_MONOTONIC);
    if (getenv("SPIN"))
        BURN(ms);
    else
        usleep((useconds_t)ms * 1000);
    __atomic_fetch_add(&useful_us, clock_us(CLOCK_MONOTONIC) - began_us, __ATOMIC_RELAXED);
}

APART void light_cell(void) {
    work(10);
}

APART void heavy_cell(void) {
    work(40);
}

APART void set_up(long ms) {
    work(ms);
}

/* The second half of the cells is the second thread's. */
APART void update(void) {
    long began_us = clock_us(CLOCK_MONOTONIC);
    long before_us = useful_us;
#pragma omp parallel for schedule(static) num_threads(2)
    for (int cell = 0; cell < 4; cell++) {
        if (cell < 2)
            light_cell();
        else
            heavy_cell();
        STAY();
    }
    waited_us += 2 * (clock_us(CLOCK_MONOTONIC) - began_us) - (useful_us - before_us);
}

static void uneven(void) {
    int rank = 0;
#ifdef WITH_MPI
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    long began_us = clock_us(CLOCK_MONOTONIC);
    set_up(number_argument(0) * (1 + rank));
    for (int step = 0; step < 10; step++)
        update();
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    printf("%ld %ld %ld\n", clock_us(CLOCK_MONOTONIC) - began_us, useful_us, waited_us);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
}

/* Each argument is the CPU of one busy thread, or -1 for any. */
static void pinned(void) {
    int count = 0;
    while (arguments[count])
        count++;
#pragma omp parallel num_threads(count)
    {
        long cpu = number_argument(omp_get_thread_num());
        cpu_set_t set;
        CPU_ZERO(&set);
        CPU_SET(cpu < 0 ? 0 : cpu, &set);
        CHECK(cpu < 0 || sched_setaffinity(0, sizeof set, &set) == 0);
        BURN(400);
    }
}

SCENARIOS(SCENARIO(uneven), SCENARIO(pinned))
