/* A library that works before the program has begun. */
#include "sample_burn.h"

__attribute__((constructor)) static void prepare(void) {
    BURN(60);
}
