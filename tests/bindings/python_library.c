/* The compiled half of python_driver.py. */
#include <takt/takt.h>

void sweep(int cells) {
    TAKT_FUNCTION();
    takt_counter_add(takt_counter_get("cells"), cells);
}
