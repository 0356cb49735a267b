/* The program of the reference profiles that need a real clock. */
#include "../programs/scenario.h"

#include <signal.h>
#include <sys/wait.h>
#include <takt/takt.h>
#include <unistd.h>

/* It reads no clock, since a sample in the kernel's vDSO has no symbol to store. */
static inline __attribute__((always_inline, no_instrument_function)) void spin(long turns) {
    for (volatile long turn = 0; turn < turns; turn++) {
    }
}

void refine(long turns) __asm__("_ZN4mesh6refineEl");

__attribute__((noinline)) void refine(long turns) {
    spin(turns);
}

static void move_data(void) {
    takt_task *copy = takt_copy_create(1, 2, 4096, NULL);
    CHECK(!takt_task_ready(copy) && !takt_task_start(copy));
    CHECK(!takt_task_end(copy) && !takt_task_complete(copy));
    takt_allocation *granted = takt_allocation_create(1, 1000, NULL);
    CHECK(!takt_allocation_ready(granted) && !takt_allocation_destroy(granted));
    CHECK(!takt_allocation_fail(takt_allocation_create(1, 2000, NULL), TAKT_ALLOCATION_FAILED, 1,
                                NULL, 0));
}

UNSEEN static void *allocate(void *context) {
    takt_context_enter(*(takt_context *)context);
    TAKT_BEGIN("allocate");
    char *volatile block = malloc(1 << 20);
    CHECK(block);
    memset(block, 1, 1 << 16);
    refine(20000000);
    free(block);
    TAKT_END("allocate");
    takt_context_leave();
    return NULL;
}

UNSEEN static void work(void) {
    TAKT_SCOPE("solve");
    for (int step = 0; step < 2; step++) {
        takt_sample_start("refinement");
        refine(30000000);
        takt_counter_add(takt_counter_get("flop"), 1000);
        takt_sample_stop();
    }
    takt_context context = takt_context_get();
    run_thread(allocate, &context);
    move_data();
}

UNSEEN static void family(void) {
    work();
    if (!fork()) {
        TAKT_BEGIN("forked");
        TAKT_END("forked");
        execl("./example", "example", "replaced", NULL);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
}

UNSEEN static void replaced(void) {
    TAKT_FUNCTION();
}

UNSEEN static void killed(void) {
    work();
    TAKT_SCOPE("stuck");
    takt_sample_start("last");
    takt_task *task = takt_task_create("never done");
    CHECK(!takt_task_ready(task) && !takt_task_start(task));
    raise(SIGKILL);
}

UNSEEN static void uneven(void) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    CHECK(rank);
    refine(*rank == '1' ? 100000000 : 10000000);
}

UNSEEN static void endless(void) {
    for (;;) {
        refine(30000000);
        usleep(20000);
    }
}

SCENARIOS(SCENARIO(family), SCENARIO(replaced), SCENARIO(killed), SCENARIO(uneven),
          SCENARIO(endless))
