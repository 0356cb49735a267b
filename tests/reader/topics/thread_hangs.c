/* Threads that never end, for known reasons. */
#include "sample_burn.h"
#include "scenario.h"

#include <unistd.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both;

INLINED void lock_both(int first) {
    pthread_mutex_lock(&locks[first]);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&locks[!first]);
    STAY();
}

APART void *deposit(void *data) {
    lock_both(0);
    return data;
}

APART void *withdraw(void *data) {
    lock_both(1);
    return data;
}

APART void *hoard(void *data) {
    pthread_mutex_lock(&locks[1]);
    pthread_barrier_wait(&both);
    pause();
    return data;
}

APART void *rest(void *data) {
    pause();
    return data;
}

static void mutexes(void) {
    pthread_barrier_init(&both, NULL, 2);
    start_thread(deposit, NULL);
    run_thread(withdraw, NULL);
}

static void held(void) {
    pthread_barrier_init(&both, NULL, 2);
    start_thread(hoard, NULL);
    run_thread(deposit, NULL);
}

static void joins(void) {
    for (int i = 0; i < 4; i++)
        start_thread(rest, NULL);
    run_thread(rest, NULL);
}

SCENARIOS(SCENARIO(mutexes), SCENARIO(held), SCENARIO(joins))
