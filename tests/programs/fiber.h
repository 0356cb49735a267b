/* Small stacks, and what lies next to them. */
#pragma once

#include "scenario.h"

#include <stdbool.h>
#include <sys/mman.h>
#include <ucontext.h>

/* Memory that faults when a stack outgrows it. */
UNSEEN static char *guarded(size_t size) {
    size_t guard = 1 << 16;
    char *start = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && mprotect(start + guard, size, PROT_READ | PROT_WRITE) == 0);
    return start + guard;
}

UNSEEN static void fiber_count(int turns) {
    while (turns-- > 0)
        __asm__ volatile("" ::: "memory");
}

/* Computes on a stack of 1 KiB that has data just below it. Link with -z now. */
UNSEEN static bool fiber_leaves_its_neighbours_alone(int turns) {
    enum {
        DATA = 16384,
        STACK = 1024
    };
    ucontext_t back;
    ucontext_t fiber;
    char *memory = calloc(1, DATA + STACK);
    CHECK(memory && getcontext(&fiber) == 0);
    fiber.uc_stack = (stack_t){.ss_sp = memory + DATA, .ss_size = STACK};
    fiber.uc_link = &back;
    makecontext(&fiber, (void (*)(void))fiber_count, 1, turns);
    CHECK(swapcontext(&back, &fiber) == 0);
    bool untouched = memory[0] == 0 && memcmp(memory, memory + 1, DATA - 1) == 0;
    free(memory);
    return untouched;
}
