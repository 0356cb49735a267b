#include "recorder/budget/calibration.h"

#include "base/random.h"
#include "recorder/process/process.h"

enum {
    MEMORY = 16,      /* In measurements. */
    MOST_READINGS = 6 /* One that takes longer was interrupted. */
};

static NOINLINE void begin(uint64_t *stamp) {
    *stamp = recorder_ticks();
}

/* A real end has to branch on whether its call was drawn, which the CPU foresees at times. */
static NOINLINE uint64_t end(const uint64_t *stamp, bool coin) {
    if (coin)
        __asm__ volatile("nop");
    return recorder_ticks() - *stamp;
}

void calibrate(struct thread_budget *budget) {
    /* A program calls the library through its table of addresses. */
    static uint64_t (*const volatile far_end)(const uint64_t *, bool) = end;
    uint64_t reading = process->store.header->pair_cost / 2;
    uint64_t stamp;
    bool coin = random_next(&budget->random) & 1;
    begin(&stamp);
    uint64_t taken = far_end(&stamp, coin) * FINE_TICKS;
    if (!budget->added)
        budget->added = reading;
    if (taken <= MOST_READINGS * reading)
        budget->added = (budget->added * (MEMORY - 1) + taken) / MEMORY;
}
