/* Spends the milliseconds that the arguments give in two functions, and has no regions. */
#include "sample_burn.h"

#include <stdlib.h>

static APART void first(long ms) {
    BURN(ms);
}

static APART void second(long ms) {
    BURN(ms + 1);
}

int main(int count, char **words) {
    if (count != 3)
        return 2;
    first(atol(words[1]));
    second(atol(words[2]));
    return 0;
}
