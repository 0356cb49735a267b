#include "record/rehearsal.h"

#include "base/chance.h"
#include "record/process.h"

enum {
    MEMORY = 16,      /* In rehearsals. */
    MOST_READINGS = 6 /* One that takes longer was interrupted. */
};

static NOINLINE void begin(uint64_t *stamp) {
    *stamp = recorder_ticks();
}

/* A real end has to branch on whether its call was drawn, which the CPU foresees at times. */
static NOINLINE uint64_t end(const uint64_t *stamp, bool toss) {
    if (toss)
        __asm__ volatile("nop");
    return recorder_ticks() - *stamp;
}

void rehearse(struct thread_budget *budget) {
    /* A program calls the library through its table of addresses. */
    static uint64_t (*const volatile far_end)(const uint64_t *, bool) = end;
    uint64_t reading = process->store.header->pair_cost / 2;
    uint64_t stamp;
    bool toss = chance_word(&budget->random) & 1;
    begin(&stamp);
    uint64_t taken = far_end(&stamp, toss) * FINE_TICKS;
    if (!budget->added)
        budget->added = reading;
    if (taken <= MOST_READINGS * reading)
        budget->added = (budget->added * (MEMORY - 1) + taken) / MEMORY;
}
