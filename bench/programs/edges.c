/* Starts and stops a sampling phase, while the other threads sleep.
 *
 *     edges THREADS BATCHES PAIRS
 *
 * Prints the time of a pair in the fastest batch. */
#include "gauge.h"

#include <limits.h>
#include <pthread.h>
#include <takt/takt.h>
#include <unistd.h>

static pthread_barrier_t barrier;

static void *idle(void *unused) {
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 4)
        fail("usage", "edges THREADS BATCHES PAIRS");
    long threads = positive(argv[1]);
    long pairs = positive(argv[3]);
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    for (long i = 1; i < threads; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, idle, NULL) != 0)
            fail("cannot start", "a thread");
    }
    pthread_barrier_wait(&barrier);
    long best_ns = LONG_MAX;
    for (long batch = positive(argv[2]); batch > 0; batch--) {
        long began_ns = now_ns();
        for (long i = 0; i < pairs; i++) {
            takt_sample_start("phase");
            takt_sample_stop();
        }
        long elapsed_ns = now_ns() - began_ns;
        best_ns = elapsed_ns < best_ns ? elapsed_ns : best_ns;
    }
    printf("{\"pair_ns\": %.1f}\n", (double)best_ns / (double)pairs);
    return 0;
}
