/* A user's own LD_PRELOAD, with calls that takt's adapters also stand in for. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>

void *__libc_malloc(size_t size);

static atomic_int blocks;
static atomic_int teams;

/* The example's arrays have about this size, and nothing of MPI's has. */
void *malloc(size_t size) {
    blocks += size > 800000 && size < 803000;
    return __libc_malloc(size);
}

size_t malloc_usable_size(void *block) {
    static _Atomic(size_t(*)(void *)) next;
    if (!next)
        next = (size_t(*)(void *))dlsym(RTLD_NEXT, "malloc_usable_size");
    return next(block);
}

void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags) {
    teams++;
    ((__typeof__(GOMP_parallel) *)dlsym(RTLD_NEXT, "GOMP_parallel"))(body, data, threads, flags);
}

__attribute__((destructor)) static void tell(void) {
    if (teams)
        fprintf(stderr, "preload: %d large blocks, %d teams\n", blocks, teams);
}
