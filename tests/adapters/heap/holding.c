/* Knows nothing of takt. Holds known amounts, in blocks of very different sizes. */
#include "sample_burn.h"
#include "scenario.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

INLINED void *filled(size_t size) {
    void *block = memset(malloc(size), 1, size);
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

APART static void scratch(void) {
    for (int round = 0; round < 10; round++)
        free(filled(6 * MIB));
}

APART static void *make_grid(void) {
    return filled(40 * MIB);
}

APART static void *make_list(void *head) {
    for (size_t bytes = 0; bytes < 20 * MIB; bytes += 248) {
        void **node = filled(248);
        *node = head;
        head = node;
    }
    return head;
}

APART static void *make_rows(void *unused) {
    for (size_t bytes = 0; bytes < 10 * MIB; bytes += 10248)
        filled(10248);
    return unused;
}

APART static char *map_pool(void) {
    char *pool = mmap(NULL, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pool = mremap(pool, 8 * MIB, 16 * MIB, MREMAP_MAYMOVE);
    CHECK(mmap(NULL, 1024 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    return memset(pool, 1, 16 * MIB);
}

static void planted(void) {
    scratch();
    void *grid = make_grid();
    void **list = make_list(NULL);
    run_thread(make_rows, NULL);
    CHECK(munmap(map_pool() + 4 * MIB, 6 * MIB) == 0);
    free(grid);
    for (void **next; list; list = next) {
        next = *list;
        free(list);
    }
    scratch();
}

APART static void remember(void) {
    for (int i = 0; i < 500; i++)
        filled(1000);
}

/* For a second and a half. Then it is killed, or else it has given all back in between. */
static void grows(void) {
    long began = clock_us(CLOCK_MONOTONIC);
    for (long step = 0; step < 300; step++) {
        arguments[0] ? scratch() : remember();
        while (clock_us(CLOCK_MONOTONIC) < began + 5000 * step)
            usleep(500);
        step += arguments[0] ? 9 : 0;
    }
    if (!arguments[0])
        raise(SIGKILL);
}

APART static void make_temporaries(void) {
    void *blocks[64];
    for (size_t i = 0; i < 64; i++)
        __asm__ volatile("" : "=r"(blocks[i]) : "0"(malloc(2000 + 16 * i)));
    for (size_t i = 0; i < 64; i++)
        free(blocks[i * 7 % 64]);
}

static void churns(void) {
    FOR_CPU_MS(400)
    make_temporaries();
}

SCENARIOS(SCENARIO(planted), SCENARIO(grows), SCENARIO(churns))
