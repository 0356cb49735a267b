/* A namesake for names.c, and a large function that nothing calls. */
#include "sample_burn.h"

void discarded(void) {
    __asm__ volatile(".rept 40000\nnop\n.endr"); /* Discarded. */
}

APART static void step(long ms) {
    BURN(ms);
}

void other_step(long ms) {
    step(ms);
    STAY();
}
