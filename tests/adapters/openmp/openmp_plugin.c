/* A plugin that knows nothing of takt. Its first region runs while dlopen holds the loader's lock.
 */
#include <omp.h>

int plugin(void);

/* The threads' numbers, as bits. They are right only if every call reaches the same runtime. */
int plugin(void) {
    int seen = 0;
#pragma omp parallel num_threads(3)
    {
        int bit = 1 << omp_get_thread_num();
#pragma omp barrier
#pragma omp task shared(seen)
        {
#pragma omp atomic
            seen |= bit;
        }
    }
    return seen;
}

#ifdef EARLY
__attribute__((constructor)) static void at_load(void) {
    plugin();
}
#endif
