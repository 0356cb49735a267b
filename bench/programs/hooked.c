#include "loops.h"

void hooked(void) {
    KEEP();
}
