/* Threads that share some work. With OpenMP, the first then works alone. The argument is their
 * number. */
#include "sample_burn.h"

#include <pthread.h>
#include <stdlib.h>

static int threads;

APART void *shared_part(void *unused) {
    BURN(240 / threads);
    STAY();
    return unused;
}

APART void serial_part(void) {
    BURN(400);
    STAY();
}

int main(int count, char **words) {
    threads = count > 1 ? atoi(words[1]) : 1;
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
    shared_part(NULL);
    serial_part();
#else
    pthread_t started[16];
    for (int i = 0; i < threads; i++)
        pthread_create(&started[i], NULL, shared_part, NULL);
    for (int i = 0; i < threads; i++)
        pthread_join(started[i], NULL);
#endif
    return 0;
}
