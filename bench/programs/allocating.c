/* Times a malloc and a free on each of several threads, and the floor. Prints them as JSON. */
#include "floor.h"
#include "gauge.h"

#include <pthread.h>

enum {
    BATCH = 20000,
    MOST_THREADS = 8
};

static long batches;
static pthread_barrier_t together;

struct best {
    double pair_ns;
    double floor_ns;
};

static void pairs(long count) {
    for (long i = 0; i < count; i++) {
        void *block = malloc(64);
        __asm__ volatile("" : : "r"(block) : "memory");
        free(block);
    }
}

static void time_batch(void (*loop)(long count), double *best_ns) {
    pthread_barrier_wait(&together);
    long began = now_ns();
    loop(BATCH);
    double each = (double)(now_ns() - began) / BATCH;
    *best_ns = *best_ns && *best_ns < each ? *best_ns : each;
}

static void *run(void *data) {
    struct best *best = data;
    for (long i = 0; i < batches; i++) {
        time_batch(floor_loop, &best->floor_ns);
        time_batch(pairs, &best->pair_ns);
    }
    return NULL;
}

int main(int count, char **words) {
    long threads = count == 3 ? positive(words[1]) : MOST_THREADS + 1;
    if (threads > MOST_THREADS)
        fail("usage", "allocating THREADS BATCHES");
    batches = positive(words[2]);
    pthread_barrier_init(&together, NULL, (unsigned)threads);
    pthread_t ids[MOST_THREADS];
    struct best best[MOST_THREADS] = {0};
    for (long i = 0; i < threads; i++)
        pthread_create(&ids[i], NULL, run, &best[i]);
    double slowest_ns = 0;
    for (long i = 0; i < threads; i++) {
        pthread_join(ids[i], NULL);
        slowest_ns = best[i].pair_ns > slowest_ns ? best[i].pair_ns : slowest_ns;
    }
    printf("{\"pairs\": %ld, \"pair_ns\": %.4f, \"floor_ns\": %.4f}\n", threads * batches * BATCH,
           slowest_ns, best->floor_ns);
    return 0;
}
