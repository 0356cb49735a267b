/* The shortest annotated program. With TAKT_DISABLE it is the empty one. */
#include <takt/takt.h>

int main(void) {
    TAKT_FUNCTION();
    return 0;
}
