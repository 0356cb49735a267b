/* Code that is hard to name. It is linked with names_other.c. */
#include "sample_burn.h"
#include "scenario.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

void other_step(long ms);
void by_hand(long turns);

APART static void step(long ms) {
    BURN(ms); /* The line of this step. */
}

static void namesakes(void) {
    step(150);
    other_step(50);
    STAY();
}

#ifdef __x86_64__ /* No size, no type and no unwind table. */
__asm__(".pushsection .text\n.globl by_hand\nby_hand:\n1: dec %rdi\njnz 1b\nret\n.popsection");
#else
__asm__(
    ".pushsection .text\n.globl by_hand\nby_hand:\n1: subs x0, x0, 1\nbne 1b\nret\n.popsection");
#endif

APART static void assembly(void) {
    FOR_CPU_MS(100)
    by_hand(1000000);
}

APART static void stubs(void) {
    FOR_CPU_MS(300)
    for (int turn = 0; turn < 100000; turn++)
        __asm__ volatile("" ::"r"(labs(turn)));
}

APART static void deleted(void) {
    void *plugin = dlopen(arguments[0], RTLD_NOW);
    CHECK(plugin && unlink(arguments[0]) == 0);
    ((void (*)(long))dlsym(plugin, "plugin_run"))(100);
    STAY();
}

/* As tools for huge pages do. */
APART static void remapped(void) {
    char *run = dlsym(dlopen(arguments[0], RTLD_NOW), "plugin_run");
    size_t size = (size_t)getpagesize();
    char *page = run - (size_t)run % size;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, page, size);
    CHECK(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
    CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page);
    ((void (*)(long))run)(100);
    STAY();
}

INLINED void innermost(void) {
    BURN(60); /* The debugger stops here. */
}

APART static int compare(const void *left, const void *right) {
    innermost();
    return left < right;
}

INLINED void sort_two(void) {
    int items[2] = {0};
    qsort(items, 2, sizeof *items, compare);
    __asm__ volatile("" ::"r"(items));
}

APART static void descend(int depth, size_t size) {
    char room[size];
    __asm__ volatile("" ::"r"(room));
    if (depth)
        descend(depth - 1, size);
    else
        sort_two();
    STAY();
}

APART static void deep(void) {
    descend(2, strlen(arguments[-1]));
    STAY();
}

SCENARIOS(SCENARIO(namesakes), SCENARIO(assembly), SCENARIO(stubs), SCENARIO(deleted),
          SCENARIO(remapped), SCENARIO(deep))
