/* Waits for dependencies in the places where LLVM's runtime has one word of data for two things. */
#include "scenario.h"

#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <takt/takt.h>

static atomic_int finished;

static void await_finished(int count) {
    while (finished < count)
        sched_yield();
}

static void wait_for_child(void) {
    int y = 0;
#pragma omp task depend(out : y) shared(y)
    y = 1;
#pragma omp taskwait depend(in : y)
    CHECK(y);
}

/* The other thread runs no task, so the inner wait comes inside the outer one. */
static void inside_another(void) {
    for (int round = 1; round <= 3; round++) {
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 0) {
            int x = 0;
#pragma omp task depend(out : x)
            wait_for_child();
#pragma omp taskwait depend(in : x)
            TAKT_SCOPE("after");
            finished++;
            (void)x;
        } else {
            await_finished(round);
        }
    }
}

/* Only the worker can run the task, and only from the barrier that closes the region. */
static void in_the_last_barrier(void) {
    for (int round = 1; round <= 3; round++) {
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 0) {
#pragma omp task
            {
                wait_for_child();
                finished++;
            }
            await_finished(round);
        }
    }
#pragma omp parallel num_threads(2)
    { TAKT_SCOPE("after"); }
}

/* Compilers that know omp_all_memory pass it as this address. */
static void all_memory(void) {
    char *volatile nowhere = NULL;
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp task depend(inout : nowhere[0])
    finished++;
    (void)nowhere;
}

SCENARIOS(SCENARIO(inside_another), SCENARIO(in_the_last_barrier), SCENARIO(all_memory))
