/* What the timing harness and the annotated loops share. */
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Costs no instruction, but keeps the compiler from removing a loop or merging its rounds. */
#define KEEP() __asm__ volatile("" ::: "memory")

struct loop {
    const char *name;
    void (*run)(long rounds);
    long pairs_per_round;
    bool around_work; /* Each pair holds a call of work(), whose own time is taken off. */
};

/* Ends with a row that has no name. */
extern const struct loop loops[];

void loops_set_up(void);

/* About 50 ns of arithmetic. For one thread at a time. */
void work(void);

/* An empty function, in a file of its own so that it alone gets -finstrument-functions. */
void hooked(void);

#ifdef __cplusplus
}
#endif
