/* A user's program, with regions, a counter and CPU time. It prints which libtakt it has. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <stdlib.h>
#include <takt/takt.h>
#include <time.h>

__attribute__((noinline)) static void burn(void) {
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

int main(void) {
    TAKT_SCOPE("solve");
    for (int i = 0; i < 3; i++) {
        TAKT_SCOPE("sweep");
        burn();
        takt_counter_add(takt_counter_get("flop"), 10);
    }
    Dl_info library;
    char path[4096];
    return !dladdr(takt_version(), &library) || !realpath(library.dli_fname, path) ||
           puts(path) < 0;
}
