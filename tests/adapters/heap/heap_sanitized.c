/* Is built with a sanitizer, whose allocator serves it. */
#include "scenario.h"

#include <dlfcn.h>
#include <takt/takt.h>

static void *work(void *unused) {
    TAKT_FUNCTION();
    void *aligned;
    CHECK(posix_memalign(&aligned, 64, 64) == 0);
    free(aligned);
    free(aligned_alloc(64, 64));
    free(realloc(calloc(1, 8), 800));
    CHECK(!dlopen("./absent.so", RTLD_NOW)); /* The loader allocates too. */
    return unused;
}

static void sound(void) {
    work(NULL);
    run_thread(work, NULL);
}

static void frees_twice(void) {
    static void *volatile block;
    block = malloc(8);
    free(block);
    free(block); /* NOLINT(*unix.Malloc) */
}

SCENARIOS(SCENARIO(sound), SCENARIO(frees_twice))
