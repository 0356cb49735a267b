/* Knows nothing of takt, and is built with -finstrument-functions. */
#include "scenario.h"

#include <setjmp.h>
#include <unistd.h>

static volatile int sink;

static void leaf(void) {
    sink++;
}

void branch(void) {
    leaf();
    leaf();
}

static void tree(void) {
    for (int i = 0; i < 3; i++)
        branch();
    leaf();
}

static void odd(long depth);

static void even(long depth) {
    if (depth > 1)
        odd(depth - 1);
}

static void odd(long depth) {
    if (depth > 1)
        even(depth - 1);
}

static void mutual(void) {
    even(number_argument(0));
    leaf();
}

static jmp_buf landing;

static void fall(int depth) {
    if (depth == 3)
        longjmp(landing, 1);
    if (depth < 3)
        fall(depth + 1);
}

static void land(void) {
    if (!setjmp(landing))
        fall(1);
}

static void jump(void) {
    land();
    leaf();
}

static void *worker(void *unused) {
    branch();
    return unused;
}

static void threaded(void) {
    run_thread(worker, NULL);
}

UNSEEN static void deleted(void) {
    CHECK(unlink(arguments[0]) == 0);
    branch();
}

SCENARIOS(SCENARIO(tree), SCENARIO(mutual), SCENARIO(jump), SCENARIO(threaded), SCENARIO(deleted))
