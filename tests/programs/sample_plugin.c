/* Built under several names, with the same code at the same offsets. */
#include "sample_burn.h"

#ifndef WORK
#define WORK plugin_work
#endif

APART static void WORK(long ms) {
    BURN(ms);
}

void plugin_run(long ms) {
    WORK(ms);
    STAY();
}
