#include "loops.h"

void fortran_named(long rounds);

const struct loop loops[] = {{"named", fortran_named, 1, false}, {0}};

void loops_set_up(void) {
}
