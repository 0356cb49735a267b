/* A plugin for deep_host.c, which knows nothing of takt. */
#include <cstdlib>
#include <execinfo.h>
#include <malloc.h>

static void *early[100];

__attribute__((constructor)) static void at_load() {
    void *frames[64];
    if (getenv("BACKTRACE") && backtrace(frames, 64) < 2)
        abort();
    for (void *&block : early)
        block = malloc(1 << 16);
}

/* Six allocations and six frees. Returns their bytes. */
extern "C" int forms() {
    void *small = malloc(10);
    size_t bytes = malloc_usable_size(small);
    void *blocks[] = {realloc(small, 5000), calloc(3, 100), aligned_alloc(64, 640),
                      memalign(128, 100), nullptr};
    if (posix_memalign(&blocks[4], 256, 1000) != 0)
        return 0;
    for (void *block : blocks) {
        bytes += malloc_usable_size(block);
        free(block);
    }
    free(nullptr);
    return static_cast<int>(bytes);
}

extern "C" int objects() {
    delete new int;
    delete[] new int[10];
    return 0;
}
